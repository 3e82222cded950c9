// An OpenID provider on loopback: node provider.mjs PORT CLIENT_SECRET CALLBACK...
// Its pages are replaced, since the package's own load a font from the internet.
import { generateKeyPairSync, sign } from "node:crypto";
import Provider from "oidc-provider";

const [port, secret, ...callbacks] = process.argv.slice(2);
const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const key = newKey();

// `idToken` changes the account's ID token after it is issued, and `key` signs it again.
const accounts = {
  steward: { groups: ["staff", "fx-stewards", "aml-producers", "canteen"] },
  outsider: { groups: ["canteen"] },
  ungrouped: {},
  unverified: { groups: ["staff"], email_verified: false },
  "wrong-audience": { groups: ["staff"], idToken: { aud: "another-client" } },
  "wrong-issuer": { groups: ["staff"], idToken: { iss: "http://localhost:1" } },
  "wrong-nonce": { groups: ["staff"], idToken: { nonce: "another" } },
  "wrong-key": { groups: ["staff"], idToken: {}, key: newKey() },
  expired: { groups: ["staff"], idToken: { exp: 1_000_000_000 } },
  "groups-in-token": { idToken: { email: "in-token@example.com", groups: "staff" } },
};

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "qss", client_secret: secret, redirect_uris: callbacks }],
  jwks: { keys: [key.export({ format: "jwk" })] },
  cookies: { keys: [secret] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, ...accounts[sub] }) }),
  renderError: (ctx, error) => (ctx.body = error),
  features: {
    devInteractions: { enabled: false },
    rpInitiatedLogout: {
      logoutSource: (ctx, form) => (ctx.body = `${form}<button form="op.logoutForm" name="logout" value="yes">Leave</button>`),
      postLogoutSuccessSource: (ctx) => (ctx.body = "<h1>You have left</h1>"),
    },
  },
});

async function logIn(ctx) {
  const { params } = await provider.interactionDetails(ctx.req, ctx.res);
  const accountId = ctx.query.account;
  if (!accountId) return (ctx.body = '<form><label>Account <input name="account"></label></form>');
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const granted = { login: { accountId }, consent: { grantId: await grant.save() } };
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, accounts[accountId] ? granted : { error: "access_denied" }));
}

function changed(idToken) {
  const [header, payload] = idToken.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  const account = accounts[claims.sub];
  if (!account.idToken) return idToken;
  const signed = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...account.idToken })).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), account.key ?? key).toString("base64url")}`;
}

provider.use(async (ctx, next) => {
  if (ctx.path.startsWith("/interaction/")) return logIn(ctx);
  await next();
  if (ctx.body?.id_token) ctx.body.id_token = changed(ctx.body.id_token);
});
provider.listen(port, "127.0.0.1");
