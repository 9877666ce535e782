version: "0.2"
description: Run a command as a watched job; `agent-reach exec` and a schedule's `command` use this

vars:
  command: {type: list, description: "The program and its arguments"}
  job: {default: command, tuning: true, description: "What the report calls it"}
  command_timeout: {default: 0.0, min: 0, tuning: true, description: "Seconds for each attempt; 0 for no limit"}
  command_retry: {default: 0, min: 0, max: 100, tuning: true, description: "Extra attempts"}
  command_env: {default: {}, description: "Variables to add to the environment"}
  command_stdin: {default: ""}
  command_cwd: {default: ""}
  slow_margin: {default: 10.0, min: 0, tuning: true, description: "A slow run takes at least this many seconds more than usual"}

agents:
  run: {type: builtin, name: command.run}
  judge_pace: {type: builtin, name: command.pace}
  alert_rule: {type: builtin, name: alerts.changes}

workflow:
  steps:
    - name: command
      tool: run
      input:
        command: "{{ command }}"
        timeout: "{{ command_timeout }}"
        retry: "{{ command_retry }}"
        env: "{{ command_env }}"
        stdin: "{{ command_stdin }}"
        cwd: "{{ command_cwd }}"
      output_key: ran

    - name: pace
      tool: judge_pace
      input: {seconds: "{{ ran.seconds }}", margin: "{{ slow_margin }}"}
      output_key: slow

    - name: changes
      tool: alert_rule
      input: {findings: "{{ slow }}", remind_hours: 0}
      output_key: alerts

report:
  escaped: true
  title: "{{ job }}: {{ alerts.headline }}"
  findings: "{{ alerts.findings }}"
  when: "{{ alerts.send }}"
