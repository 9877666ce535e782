version: "0.2"
description: One morning report on the machine and its logs, which is always sent

vars:
  paths: {type: paths, default: [], description: "Log files or globs"}
  journal: {type: string, default: "", description: "true for the systemd journal, or units or journal files"}
  encoding: {type: encoding, default: "", tuning: true, description: "That of logs with no byte order mark, such as gb18030; by default UTF-8"}
  ignore: {type: list, default: [], tuning: true, description: "Template ids, texts or regular expressions"}
  seconds: {default: 240.0, min: 0, tuning: true, description: "Time for reading logs; the next run goes on with the rest"}
  spike_factor: {default: 5.0, min: 1.01, tuning: true, settable: true, description: "Times its busiest minute or hour that is a spike"}
  silence_minutes: {default: 60.0, min: 0, tuning: true, settable: true, description: "The shortest silence that is a finding; 0 for never"}
  limit: {default: 20, min: 1, tuning: true, settable: true, description: "The most findings to show from the logs"}
  disk_paths: {type: paths, default: [], description: "Watch only the mounts that hold these; by default all real ones"}
  checks: {default: [space, inodes, memory, load], settable: true}
  warn: {default: 85, min: 0, max: 101, not_above: critical, tuning: true, settable: true, description: "Percent of space or inodes that is a major finding; 101 for never"}
  critical: {default: 95, min: 0, max: 101, tuning: true, settable: true, description: "Percent of space or inodes that is a critical finding; 101 for never"}
  memory_warn: {default: 92, min: 0, max: 101, tuning: true, settable: true, description: "Percent of memory or swap; 101 for never"}
  load_warn: {default: 2.0, min: 0, tuning: true, settable: true, description: "Load over 15 minutes, for each core"}
  forecast_days: {default: 7, min: 0, tuning: true, settable: true, description: "Warn of a disk that will be full this soon; 0 for never"}
  mount_seconds: {default: 5, min: 0.001, tuning: true, description: "Time for a mount to answer"}
  scan_seconds: {default: 5, min: 0, tuning: true, description: "Time for finding the largest directories; 0 for none"}
  urls: {type: list, default: [], description: "Each must answer; options status=, text=, slow= and days="}
  ports: {type: list, default: [], description: "PORT or HOST:PORT; each must take a connection"}
  files: {type: list, default: [], description: "Files, folders or globs; each must exist and be fresh; options age= and size="}
  units: {type: list, default: [], description: "systemd units that must be running, or * for no failed unit"}
  processes: {type: list, default: [], description: "Names or parts of command lines that must be running; option least="}

agents:
  check_services: {type: recipe, recipe: host-check}
  check_disks: {type: recipe, recipe: disk-check}
  inspect_logs: {type: recipe, recipe: log-inspect}

workflow:
  steps:
    - name: disks
      tool: check_disks
      input:
        paths: "{{ disk_paths }}"
        checks: "{{ checks }}"
        warn: "{{ warn }}"
        critical: "{{ critical }}"
        memory_warn: "{{ memory_warn }}"
        load_warn: "{{ load_warn }}"
        forecast_days: "{{ forecast_days }}"
        mount_seconds: "{{ mount_seconds }}"
        scan_seconds: "{{ scan_seconds }}"
        always: true
      output_key: disks

    - name: logs
      tool: inspect_logs
      needs: []
      input:
        paths: "{{ paths }}"
        journal: "{{ journal }}"
        encoding: "{{ encoding }}"
        ignore: "{{ ignore }}"
        seconds: "{{ seconds }}"
        spike_factor: "{{ spike_factor }}"
        silence_minutes: "{{ silence_minutes }}"
        limit: "{{ limit }}"
        always: true
      output_key: logs

    - name: services
      tool: check_services
      needs: []
      when: "{{ urls or ports or files or units or processes }}"
      input:
        urls: "{{ urls }}"
        ports: "{{ ports }}"
        files: "{{ files }}"
        units: "{{ units }}"
        processes: "{{ processes }}"
        failures: 1
        always: true
      output_key: services

report:
  despite_failure: true
  title: >-
    {% set titles = [disks.title | default('Machine: the check failed'), logs.title | default('Logs: the check failed')] %}
    {% set more = ['Services: ' ~ services.data.headline | default('the check failed')] if urls or ports or files or units or processes else [] %}
    {% set whole = (titles + more) | join('. ') %}
    Inspection, {{ today_date }}.
    {{ whole if whole.count(': all is well') == 2 + more | length else whole | replace(': all is well', ': nothing found') }}
  escaped: true
  body: |
    ### Machine

    {{ disks.body | default('The check failed.') | trim }}

    {{ disks.footer | default('') | trim }}

    ### Logs

    {{ logs.body | default('The check failed.') | trim }}

    {{ logs.footer | default('') | trim }}
    {% if services is defined %}

    ### Services

    {{ services.body | trim }}
    {% endif %}
  findings: "{{ disks.findings | default([]) + logs.findings | default([]) + services.findings | default([]) }}"
  data:
    mounts: "{{ disks.data.mounts | default([]) }}"
    lines: "{{ logs.data.lines | default(0) }}"
    templates: "{{ logs.data.templates | default([]) }}"
    checks: "{{ services.data.checks | default([]) }}"
