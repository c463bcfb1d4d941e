"""Makes a copy of SmolLM2-1.7B-Instruct with its makers' tool prompt, so that Ollama's own tool calling works.

python -m benchmarks.accuracy.native_model NAME     creates NAME-tools from the installed model NAME
"""

import re
import sys
from pathlib import Path

import ollama
from huggingface_hub import hf_hub_download

TEMPLATE = """{{- if or .System .Tools }}<|im_start|>system
{{ if .System }}{{ .System }}

{{ end }}{{ if .Tools }}TOOL_PROMPT{{ end }}<|im_end|>
{{ end }}{{- range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range $i, $c := .ToolCalls }}{{ if $i }}, {{ end }}\
{"name": "{{ $c.Function.Name }}", "arguments": {{ $c.Function.Arguments }}}{{ end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""

if __name__ == "__main__":
    card = Path(hf_hub_download("HuggingFaceTB/SmolLM2-1.7B-Instruct", "README.md")).read_text(encoding="utf-8")
    prompt = re.search(r'system_prompt = Template\("""(.*?)"""\)', card, re.S)[1].replace("{{ tools }}", "{{ .Tools }}")
    name = sys.argv[1]
    print(ollama.create(f"{name}-tools", from_=name, template=TEMPLATE.replace("TOOL_PROMPT", prompt)).status)
