// mimalloc includes this header of Apple's SDK, which Zig does not carry. The function is in macOS's libSystem.
#pragma once
#include <CommonCrypto/CommonCryptoError.h>
#include <stddef.h>

CCCryptorStatus CCRandomGenerateBytes(void *bytes, size_t count);
