- id: crosswire-lint
  name: crosswire lint
  description: Find rules that contradict each other in AGENTS.md, CLAUDE.md and their like.
  entry: crosswire lint
  language: python
  # A changed rule can conflict with one in a file that has not changed, so all are read.
  pass_filenames: false
  files: '(?i)(^|/)((AGENTS|CLAUDE|GEMINI|copilot-instructions)\.md|\.(cursorrules|windsurfrules|crosswire-ignore)|\.(claude|cursor)/rules/.*|\.github/instructions/.*)$'
