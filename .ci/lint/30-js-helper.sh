# shellcheck shell=bash
# The JavaScript helper and templates, laid out as in an author's project.

js_project=$CI_DIR/js-helper
rm -rf "$js_project/.banister" "$js_project"/*.js
mkdir -p "$js_project/.banister"
cp -r sdk/js sdk/tests "$js_project/.banister/"
cp host/templates/js/*.js "$js_project/"
cp host/templates/js/jsconfig.json.in "$js_project/jsconfig.json"
cat >"$js_project/eslint.config.mjs" <<'CONFIG'
import js from "@eslint/js";
const globals = { console: "readonly", TextEncoder: "readonly", TextDecoder: "readonly" };
export default [js.configs.recommended, { languageOptions: { globals } }];
CONFIG
cat >"$js_project/helper.json" <<'CONFIG'
{
  "extends": "./jsconfig.json",
  "compilerOptions": { "noEmit": true, "skipLibCheck": true, "maxNodeModuleJsDepth": 0 },
  "include": ["*.js", ".banister/js/*"]
}
CONFIG
(
  cd "$js_project" || exit
  npm install --prefix . --silent --no-audit --no-fund --save-exact \
    eslint@9.39.5 @eslint/js@9.39.5 typescript@5.9.3 @types/node@22.18.0
  npx eslint --max-warnings 0 ./*.js .banister/js/*.js .banister/tests/*.mjs
  npx tsc --project helper.json
)
node --test-reporter=dot sdk/tests/stream-cuts.mjs
