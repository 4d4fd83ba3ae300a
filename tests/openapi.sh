#!/usr/bin/env bash
# Runs Schemathesis against the OpenAPI document that `serve` serves: tests/openapi.sh PATH-TO-SHORTSTOP
set -euo pipefail
binary=$(realpath "$1")
scratch=$(mktemp -d)
cd "$scratch"

export SHORTSTOP_ADMIN_KEY=a-key-for-schemathesis-0123456789abcdef
# The server asks any issuer that it is given for its description, and must reach none.
env -i SHORTSTOP_ADMIN_KEY="$SHORTSTOP_ADMIN_KEY" ALL_PROXY=http://127.0.0.1:1 \
  "$binary" serve --listen 127.0.0.1:0 --data data >greeting &
server=$!
trap 'kill $server; wait $server; rm -rf "$scratch"' EXIT
until url=$(sed -n 's/^Listening on //p' greeting) && [ -n "$url" ]; do
  kill -0 $server
  sleep 0.1
done

# So that the routes with a parameter get past their 404.
post() { curl -fsS "$url/api/v1/$1" -H "Authorization: Bearer $SHORTSTOP_ADMIN_KEY" -d "$2"; }
post links '{"url": "https://example.com", "alias": "known"}' >/dev/null
post domains '{"host": "known.example", "kind": "new"}' >/dev/null
cat >schemathesis.toml <<'TOML'
[parameters]
"path.code" = "known"
"path.host" = "known.example"

# A schema cannot say which texts are URLs, dates or cursors, so a request that fits it may be refused.
[checks]
positive_data_acceptance.enabled = false
# A deleted link stays readable, so that it can be restored.
use_after_free.enabled = false

# A bad row is refused in its own result, and the batch still answers 200.
[[operations]]
include-path-regex = "/(batch|import|import/update)$"
checks.negative_data_rejection.enabled = false
TOML

# Revoking the one key would turn the rest of the run into 403s, so it runs last, on its own.
fuzz() {
  schemathesis run "$url/api/openapi.json" --header "Authorization: Bearer $SHORTSTOP_ADMIN_KEY" \
    --seed 1 --max-examples 25 --max-redirects 0 --generation-database none "$@"
}
fuzz --exclude-operation-id revoke_key
fuzz --include-operation-id revoke_key
