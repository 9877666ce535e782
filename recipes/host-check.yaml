version: "0.2"
description: Watch URLs, certificates, ports, files, systemd units and processes, and speak up when one fails

vars:
  urls: {type: list, default: [], description: "Each must answer; options status=, text=, slow= and days="}
  ports: {type: list, default: [], description: "PORT or HOST:PORT; each must take a connection"}
  files: {type: list, default: [], description: "Files, folders or globs; each must exist and be fresh; options age= and size="}
  units: {type: list, default: [], description: "systemd units that must be running, or * for no failed unit"}
  processes: {type: list, default: [], description: "Names or parts of command lines that must be running; option least="}
  failures: {type: integer, default: 2, min: 1, tuning: true, settable: true, description: "The runs in a row that a check must fail before it alerts"}
  check_seconds: {default: 10, min: 0.01, tuning: true, description: "Time for each check"}
  slow: {type: string, default: 5s, tuning: true, settable: true, description: "A URL that takes longer is a finding"}
  certificate_days: {type: integer, default: 14, min: 0, tuning: true, settable: true, description: "Warn this long before a certificate expires; 0 for never"}
  max_age: {type: string, default: 26h, tuning: true, settable: true, description: "An older file is a finding; 0 for any age"}
  always: {default: false, settable: true, description: "Send the report every time, as for a morning report"}

agents:
  check: {type: builtin, name: host.check}
  alert_rule: {type: builtin, name: alerts.changes}

workflow:
  steps:
    - name: check
      tool: check
      input:
        urls: "{{ urls }}"
        ports: "{{ ports }}"
        files: "{{ files }}"
        units: "{{ units }}"
        processes: "{{ processes }}"
        failures: "{{ failures }}"
        timeout: "{{ check_seconds }}"
        slow: "{{ slow }}"
        certificate_days: "{{ certificate_days }}"
        max_age: "{{ max_age }}"
      output_key: host

    - name: changes
      tool: alert_rule
      input: {findings: "{{ host.findings }}", unknown: "{{ host.unknown }}", always: "{{ always }}"}
      output_key: alerts

report:
  escaped: true
  title: "{{ host.host }}: {{ alerts.headline if alerts.findings or alerts.cleared or not host.doubt else host.doubt }}"
  body: |
    {{ alerts.summary }}

    {{ host.state }}
  findings: "{{ alerts.findings }}"
  data: {checks: "{{ host.checks }}", headline: "{{ alerts.headline }}"}
  when: "{{ alerts.send }}"
