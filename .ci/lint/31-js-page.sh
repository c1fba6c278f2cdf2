# shellcheck shell=bash
# The trace page's scripts, and the tests' JavaScript, with the tools of the step before.

rm -rf "$js_project/page" "$js_project/tests"
cp -r host/src/cli/trace/page "$js_project/page"
cp -r tests/authoring/fixtures "$js_project/tests"
(
  cd "$js_project" || exit
  # tsc knows the browser's globals, and reports any undefined name.
  npx eslint --max-warnings 0 --rule 'no-undef: off' page/*.js tests/*.js
  npx tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2023 --module es2022 \
    --lib es2023,dom,dom.iterable page/*.js
)

# The benchmark's scripts, typed against the peers that they run.
mkdir -p "$js_project/peers"
rm -f "$js_project"/peers/*.js
cp benches/peers/*.js benches/peers/package.json "$js_project/peers"
(
  cd "$js_project" || exit
  npm install --prefix peers --silent --no-audit --no-fund --ignore-scripts
  npx eslint --max-warnings 0 --rule 'no-undef: off' peers/*.js
  npx tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2023 --module nodenext \
    --maxNodeModuleJsDepth 0 --types node peers/*.js
)
