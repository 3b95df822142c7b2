import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** AWS publishes no validator for Amazon MSK's tokens. This one asks issuer.mjs, and refuses in its words as MSK does. */
public class MskStandIn implements AuthenticateCallbackHandler {
    private record Token(String value, String principalName, long lifetimeMs, Set<String> scope, Long startTimeMs)
            implements OAuthBearerToken {}

    private URI judge;

    public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> modules) {
        judge = URI.create((String) modules.get(0).getOptions().get("judge"));
    }

    public void handle(Callback[] callbacks) throws IOException {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback validation) {
                String token = validation.tokenValue();
                long end = System.currentTimeMillis() + 900_000;
                validation.token(new Token(token, userFor(token), end, Set.of(), null));
            }
        }
    }

    private String userFor(String token) throws IOException {
        HttpURLConnection request = (HttpURLConnection) judge.toURL().openConnection();
        request.setDoOutput(true);
        request.getOutputStream().write(token.getBytes());
        if (request.getResponseCode() != 200) {
            throw new SaslAuthenticationException(new String(request.getErrorStream().readAllBytes()));
        }
        return new String(request.getInputStream().readAllBytes());
    }

    public void close() {}
}
