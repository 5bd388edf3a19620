// Checks dashboards against JSON Schemas made from Grafana's TypeScript types: the dashboard's own, and those of each
// kind of panel, whose options the dashboard's type leaves open.
'use strict';

const assert = require('node:assert');
const fs = require('node:fs');
const path = require('node:path');
const Ajv = require('ajv');
const {createGenerator} = require('ts-json-schema-generator');

const TYPES = path.join(process.env.NODE_PATH, '@grafana/schema/dist/types/raw');
const ajv = new Ajv({strict: false, allErrors: true});
const validators = new Map();

function violations(folder, type, value) {
  const key = `${folder} ${type}`;
  if (!validators.has(key)) {
    const generator = createGenerator({path: path.join(TYPES, folder, 'x/types.gen.d.ts'), skipTypeCheck: true});
    validators.set(key, ajv.compile(generator.createSchema(type)));
  }
  const validate = validators.get(key);
  if (validate(value)) return [];
  return validate.errors.map(error => `${type}${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`);
}

function panelViolations(panel) {
  if (panel.type === 'row') return [];
  const folder = `composable/${panel.type}/panelcfg`;
  if (!fs.existsSync(path.join(TYPES, folder))) return [`there is no kind of panel called ${panel.type}`];
  const custom = panel.fieldConfig.defaults.custom;
  return [...violations(folder, 'Options', panel.options), ...(custom ? violations(folder, 'FieldConfig', custom) : [])];
}

function dashboardViolations(dashboard) {
  return [
    ...violations('dashboard', 'Dashboard', dashboard),
    ...dashboard.panels.flatMap(panel => panelViolations(panel).map(text => `${panel.title}: ${text}`)),
  ];
}

// A schema that came out empty would pass anything.
function requireMistakesToBeFound(dashboard) {
  const mistakes = [
    panel => { panel.gridPos.w = 'wide'; },
    panel => { panel.type = 'timeserie'; },
    panel => { panel.options.tooltip.mode = 'all'; },
    panel => { panel.fieldConfig.defaults.custom.fillOpacityy = 1; },
  ];
  for (const mistake of mistakes) {
    const broken = structuredClone(dashboard);
    mistake(broken.panels.find(panel => panel.type === 'timeseries'));
    assert(dashboardViolations(broken).length > 0, `the schema misses this mistake: ${mistake}`);
  }
}

for (const file of process.argv.slice(2)) {
  const dashboard = JSON.parse(fs.readFileSync(file, 'utf8'));
  const found = dashboardViolations(dashboard);
  if (found.length > 0) {
    process.exitCode = 1;
    for (const text of found) console.error(`${file}: ${text}`);
  } else {
    requireMistakesToBeFound(dashboard);
    console.log(`${file}: ${dashboard.panels.length} panels and rows are valid`);
  }
}
