// mimalloc includes this header of Apple's SDK, which Zig does not carry.
#pragma once
#include <stdint.h>

typedef int32_t CCCryptorStatus;
enum { kCCSuccess = 0 };
