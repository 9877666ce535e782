# agent-reach run --config team.yaml --var goal="Find where this project reads its settings"
version: "0.2"
description: A planner splits a goal, executors work on the parts at once, and a reviewer checks their work

vars:
  goal: {type: string}

agents:
  planner:
    type: llm
    prompt: "Split this goal into at most five tasks that do not depend on each other: {{ goal }}"
    output_schema:
      type: object
      properties: {tasks: {type: array, items: {type: string}, minItems: 1, maxItems: 5}}
      required: [tasks]
  executor:
    type: agent
    tools: [files]
    max_iterations: 8
    system: Carry out the task with the files here. Name the file and line for each thing that you claim.
  reviewer:
    type: agent
    tools: [files]
    prompt: |
      The goal: {{ goal }}
      {% for task in plan.tasks %}

      Task: {{ task }}
      Result: {{ results[loop.index0] }}
      {% endfor %}

      Check these results against the files, and say whether they meet the goal.
    output_schema:
      type: object
      properties: {answer: {type: string}, approved: {type: boolean}}
      required: [answer, approved]

workflow:
  steps:
    - {name: plan, tool: planner, output_key: plan}
    - {name: work, tool: executor, for_each: "{{ plan.tasks }}", input: {prompt: "{{ item }}"}, output_key: results}
    - {name: review, tool: reviewer, output_key: review}

report:
  title: "{{ 'Done' if review.approved else 'Not approved' }}: {{ goal }}"
  severity: "{{ 'info' if review.approved else 'major' }}"
  body: "{{ review.answer }}"
