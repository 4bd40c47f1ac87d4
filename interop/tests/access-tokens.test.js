// `helve serve --http` as an OAuth resource server, with keys and signatures made by Node.

import assert from "node:assert/strict";
import { constants, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";

import { program } from "../setup/programs.js";
import { scratchFolder } from "../setup/scratch.js";
import { listening } from "../setup/servers.js";

const helve = program("helve");
const resource = "https://tools.test/mcp";
const keys = {
  RS: generateKeyPairSync("rsa", { modulusLength: 2048 }),
  ES256: generateKeyPairSync("ec", { namedCurve: "P-256" }),
  ES384: generateKeyPairSync("ec", { namedCurve: "P-384" }),
  EdDSA: generateKeyPairSync("ed25519"),
};

describe("helve serve --http --oauth-issuer", () => {
  const workspace = scratchFolder();
  let issuer, server, url;
  const publisher = createServer((request, response) => {
    const documents = {
      "/.well-known/oauth-authorization-server": { issuer, jwks_uri: `${issuer}/keys` },
      "/keys": {
        keys: Object.entries(keys).map(([kid, { publicKey }]) => ({
          kid,
          ...publicKey.export({ format: "jwk" }),
        })),
      },
    };
    response.end(JSON.stringify(documents[request.url]));
  });

  before(async () => {
    await once(publisher.listen(0, "127.0.0.1"), "listening");
    issuer = `http://127.0.0.1:${publisher.address().port}`;
    const oauth = ["--oauth-issuer", issuer, "--oauth-resource", resource];
    const words = [helve, "--workspace", workspace, "serve", "--http", "0", ...oauth];
    server = await listening(words, { PATH: process.env.PATH });
    url = server.url;
  });

  after(() => {
    server?.stop();
    publisher.close();
  });

  function token(alg) {
    const kid = alg in keys ? alg : "RS";
    const claims = { iss: issuer, aud: resource, sub: "ann", exp: Date.now() / 1000 + 3600 };
    const signed = [{ alg, kid }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    const signature = sign(alg === "EdDSA" ? null : `sha${alg.slice(2)}`, Buffer.from(signed), {
      key: keys[kid].privateKey,
      dsaEncoding: "ieee-p1363",
      saltLength: constants.RSA_PSS_SALTLEN_DIGEST,
      ...(alg.startsWith("PS") && { padding: constants.RSA_PKCS1_PSS_PADDING }),
    });
    return `${signed}.${signature.toString("base64url")}`;
  }

  /** The status of a call that makes `file`, and whether the file is there afterwards. */
  async function touch(file, bearer, headers = {}) {
    const response = await fetch(`${url}/tools/bash`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        authorization: `Bearer ${bearer}`,
        ...headers,
      },
      body: JSON.stringify({ command: `touch ${file}` }),
    });
    await response.text();
    return [response.status, existsSync(join(workspace, file))];
  }

  for (const alg of "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 EdDSA".split(" ")) {
    it(`accepts ${alg}, and not with another token's signature`, async () => {
      const [header, claims, signature] = token(alg).split(".");
      const other = { ...JSON.parse(Buffer.from(claims, "base64url").toString()), sub: "bo" };
      const changed = Buffer.from(JSON.stringify(other)).toString("base64url");
      assert.deepEqual(await touch(alg, `${header}.${changed}.${signature}`), [401, false]);
      assert.deepEqual(await touch(alg, `${header}.${claims}.${signature}`), [200, true]);
    });
  }

  it("keeps a web page from bash, even with a token", async () => {
    const bearer = token("EdDSA");
    assert.deepEqual(await touch("page", bearer, { origin: "https://a.test" }), [403, false]);
    assert.deepEqual(await touch("page", bearer, { "content-type": "text/plain" }), [415, false]);
  });
});
