#pragma once

#include <string_view>

namespace pmu {

inline constexpr std::string_view kStatusStyle = R"css(
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --line: #dde1e6; --track: #e9ecf0; --text: #1b2027; --soft: #59636f;
  --link: #0b5cc4; --good: #17703a; --warn: #8a5200; --bad: #b3261e;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151a; --card: #1b2027; --line: #333b46; --track: #2a313b; --text: #e6e9ee; --soft: #a0aab7;
    --link: #7db4ff; --good: #62ce8a; --warn: #f0b95c; --bad: #ff9188;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 68rem; margin: 0 auto; padding: 1rem 1rem 3rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif;
  font-variant-numeric: tabular-nums;
}
a { color: var(--link); }
code { font: .85em ui-monospace, monospace; }
h1 { margin: 0; font-size: 1.35rem; }
h2 { margin: 1.8rem 0 .6rem; font-size: 1.1rem; }
h3, p { margin: 0 0 .5rem; }
h3, th, dt, .note { color: var(--soft); font-size: .85rem; font-weight: normal; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: .3rem .8rem; margin-bottom: 1rem; }
header nav { margin-left: auto; }
.good { color: var(--good); }
.warn { color: var(--warn); }
.bad { color: var(--bad); }
#state { padding: 0 .6rem; border: 1px solid; border-radius: 1rem; font-weight: 600; }
.card { padding: .8rem 1rem; border: 1px solid var(--line); border-radius: .5rem; background: var(--card); }
.notice { border-left: 4px solid; }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem; margin: 0; }
dd { margin: 0; }

.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)); gap: .8rem; }
.stack, .bar { display: flex; overflow: hidden; border-radius: .25rem; background: var(--track); }
.stack { height: 1.4rem; margin-bottom: .7rem; }
.bar { grid-column: 1 / -1; height: .35rem; }
.node { display: grid; grid-template-columns: 1fr auto; gap: .1rem .8rem; margin-top: .4rem; }
.node span:first-child { padding-left: calc(var(--level) * 1rem); }
.worst { font-weight: 600; }
.c0 { background: #3d85d8; }
.c1 { background: #e39a2d; }
.c2 { background: #9a72d1; }
.c3 { background: #2aa9a0; }
.c4 { background: #d9628f; }
.c5 { background: #8a94a0; }

.causes .card + .card { margin-top: .6rem; }
.causes h3 { color: var(--warn); font-weight: 600; }
.causes p:last-child { margin: 0; }
summary { color: var(--link); cursor: pointer; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: .45rem 0 .45rem 1.2rem; text-align: right; vertical-align: top; }
th:first-child, td:first-child { padding-left: 0; text-align: left; }
td { border-top: 1px solid var(--line); }
td code { display: block; color: var(--soft); }
.value { display: grid; grid-template-columns: 1fr fit-content(60%) 4rem; align-items: baseline; gap: 1rem; }
.value > :first-child { text-align: left; }
@media (max-width: 40rem) {
  header .note { display: none; }
  tr { display: grid; }
  th:first-child { display: none; }
  td:last-child { padding: 0 0 .5rem; border: 0; }
}
)css";

}  // namespace pmu
