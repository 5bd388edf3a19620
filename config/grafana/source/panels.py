"""Grafana's JSON for panels, variables and a whole dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

Json = dict[str, Any]

DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24
TAG = "pmu-exporter"

# Grafana's names for units.
NUMBER = "short"
SHARE = "percentunit"
PER_SECOND = "cps"
BYTES_PER_SECOND = "Bps"
HERTZ = "hertz"
WATTS = "watt"


@dataclass(frozen=True)
class Column:
    title: str
    query: str
    unit: str = NUMBER
    hidden: bool = False  # For a query that is there for its labels.


def graph(title: str, reading: str, unit: str, lines: dict[str, str], width: int = 12, stacked: bool = False) -> Json:
    """`reading` says how to read it, and `lines` maps each legend to its query."""
    defaults: Json = {
        "unit": unit,
        "color": {"mode": "palette-classic"},
        "custom": {
            "axisSoftMin": 0,
            "fillOpacity": 70 if stacked else 0,
            "showPoints": "never",
            "stacking": {"mode": "normal" if stacked else "none", "group": "A"},
        },
    }
    if _needs_rules(list(lines.values())):
        defaults["noValue"] = "No data: not measured here, or the recording rules are not loaded"
    return _panel("timeseries", title, reading, width, 8) | {
        "targets": [_target(index, query) | {"range": True, "legendFormat": legend}
                    for index, (legend, query) in enumerate(lines.items())],
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": {
            # The legend shows no mean, which would be an average of ratios.
            "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
            "tooltip": {"mode": "multi", "sort": "desc"},
        },
    }


def stat(title: str, reading: str, unit: str, query: str, width: int = 4, text: str = "") -> Json:
    """With `text`, a legend format, it shows that in place of the value."""
    return _panel("stat", title, reading, width, 4) | {
        "targets": [_target(0, query) | {"instant": True, "legendFormat": text or title}],
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
        "options": {
            "reduceOptions": {"calcs": ["lastNotNull"]},
            "textMode": "name" if text else "value",
            "colorMode": "none",
            "graphMode": "none",
            "justifyMode": "auto",
            "orientation": "auto",
            "percentChangeColorMode": "standard",
            "showPercentChange": False,
            "wideLayout": True,
        },
    }


def table(title: str, reading: str, labels: dict[str, str], columns: Sequence[Column], width: int = GRID_WIDTH,
          height: int = 8, ascending: bool = False) -> Json:
    """`labels` maps each label to the title of its column. The rows are sorted by the first of `columns`."""
    # Grafana adds a query's letter to the name of its field only if there are several queries.
    fields = [f"Value #{ascii_uppercase[index]}" for index in range(len(columns))] if columns[1:] else ["Value"]
    overrides = [_override(label, displayName=name) for label, name in labels.items()]
    overrides += [_override(field, displayName=column.title, unit=column.unit)
                  for field, column in zip(fields, columns) if not column.hidden]
    if "instance" in labels:
        url = f"/d/{TAG}-host?var-instance=${{__value.text}}&${{datasource:queryparam}}&${{__url_time_range}}"
        overrides.append(_override("instance", links=[{"title": "Open this host", "url": url}]))
    hidden = ["Time", *(field for field, column in zip(fields, columns) if column.hidden)]
    return _panel("table", title, reading, width, height) | {
        "targets": [_target(index, column.query) | {"instant": True, "format": "table"}
                    for index, column in enumerate(columns)],
        "transformations": [
            {"id": "merge", "options": {}},
            {"id": "organize", "options": {
                "excludeByName": dict.fromkeys(hidden, True),
                "indexByName": {name: index for index, name in enumerate([*labels, *fields])},
            }},
        ],
        "fieldConfig": {"defaults": {}, "overrides": overrides},
        "options": {"frameIndex": 0, "showHeader": True,
                    "sortBy": [{"displayName": columns[0].title, "desc": not ascending}]},
    }


def row(title: str) -> Json:
    return {"type": "row", "title": title, "collapsed": False, "panels": [], "gridPos": {"w": GRID_WIDTH, "h": 1}}


def label_variable(label: str, title: str, selector: str, several: bool = True) -> Json:
    variable: Json = {"type": "query", "name": label, "label": title, "datasource": DATA_SOURCE,
                      "query": f"label_values({selector}, {label})", "refresh": 2, "sort": 1}
    if not several:
        return variable
    # "All" also matches series without the label.
    return variable | {"multi": True, "includeAll": True, "allValue": ".*",
                       "current": {"text": "All", "value": "$__all"}}


def choice_variable(name: str, title: str, choices: Sequence[int], default: int) -> Json:
    return {"type": "custom", "name": name, "label": title, "query": ",".join(map(str, choices)),
            "current": {"text": str(default), "value": str(default)},
            "options": [{"text": str(each), "value": str(each), "selected": each == default} for each in choices]}


def dashboard(name: str, description: str, variables: Sequence[Json], panels: Sequence[Json]) -> Json:
    data_source = {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}
    return {
        "uid": f"{TAG}-{name}",
        "title": f"PMU / {name.capitalize()}",
        "description": description,
        "tags": [TAG],
        "schemaVersion": 39,
        "editable": True,
        "graphTooltip": 1,
        "refresh": "1m",
        "time": {"from": "now-1h", "to": "now"},
        "links": [{"type": "dashboards", "title": "PMU", "tags": [TAG], "keepTime": True, "includeVars": False,
                   "asDropdown": False, "targetBlank": False, "icon": "dashboard", "tooltip": ""}],
        "templating": {"list": [data_source, *variables]},
        "panels": _lay_out(panels),
    }


def _needs_rules(queries: Sequence[str]) -> bool:
    return any(":pmu_" in query for query in queries)


def _panel(kind: str, title: str, reading: str, width: int, height: int) -> Json:
    return {"type": kind, "title": title, "description": reading, "datasource": DATA_SOURCE,
            "gridPos": {"w": width, "h": height}}


def _target(index: int, query: str) -> Json:
    return {"refId": ascii_uppercase[index], "datasource": DATA_SOURCE, "expr": query}


def _override(field: str, **properties: object) -> Json:
    return {"matcher": {"id": "byName", "options": field},
            "properties": [{"id": key, "value": value} for key, value in properties.items()]}


def _lay_out(panels: Sequence[Json]) -> list[Json]:
    """From left to right, then down."""
    placed = []
    left = top = bottom = 0
    for number, panel in enumerate(panels, start=1):
        size = panel["gridPos"]
        if left + size["w"] > GRID_WIDTH:
            left, top = 0, bottom
        placed.append({"id": number} | panel | {"gridPos": {"x": left, "y": top} | size})
        left += size["w"]
        bottom = max(bottom, top + size["h"])
    return placed
