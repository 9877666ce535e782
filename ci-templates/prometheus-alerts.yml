# Alert rules for `agent-reach serve --enable-metrics`. List this file under rule_files in prometheus.yml.
# Servers that share a store report the same figures, so the rules take the max and never the sum.
# Give each store a scrape job of its own.
groups:
  - name: reach-ci
    rules:
      - alert: ReachCiRunsFailing
        expr: |
          max by (job) (increase(agent_reach_workflow_total{status="error"}[1h]))
            / max by (job) (sum without (status) (increase(agent_reach_workflow_total[1h]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last hour's runs failed"
          description: The dashboard and `agent-reach history list` show which, and why.

      - alert: ReachCiCriticalAlert
        expr: max by (job) (agent_reach_alerts{severity="critical", state="open"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} critical alerts are open"
          description: "`agent-reach alerts list` shows which."

      - alert: ReachCiScheduleOverdue
        expr: max by (job, schedule) (agent_reach_schedule_overdue) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The schedule {{ $labels.schedule }} is overdue"
          description: Its last tick was not started, or has not ended. Check the scheduler and the workers.

      - alert: ReachCiOutboxStuck
        expr: max by (job) (agent_reach_outbox_oldest_age_seconds) > 1800
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A report has waited {{ $value | humanizeDuration }} to be sent"
          description: "`agent-reach doctor` names the destination and what it answers."
