# shellcheck shell=bash
# The trace page's scripts, and the tests' JavaScript, with the tools of the step before.

rm -rf "$js_project/page" "$js_project/tests"
cp -r host/src/cli/trace/page "$js_project/page"
cp -r tests/authored "$js_project/tests"
(
  cd "$js_project" || exit
  # tsc knows the browser's globals, and reports any undefined name.
  npx eslint --max-warnings 0 --rule 'no-undef: off' page/*.js tests/*.js
  npx tsc --noEmit --allowJs --checkJs --strict --skipLibCheck --target es2023 --module es2022 \
    --lib es2023,dom,dom.iterable page/*.js
)
