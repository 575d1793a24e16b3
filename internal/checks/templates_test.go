package checks

import "testing"

func TestATemplateIsNotASyntaxError(t *testing.T) {
	for engine, c := range map[string]struct{ yaml, json string }{
		"Go":               {"a: {{ \"x\" | quote }}-b\n", `{"a": {{ "x" | quote }}}`},
		"Go, on two lines": {"{{-\n  include \"a\" .\n}}\nb: 1\n", "{\"a\": {{\n .A }}}"},
		"Helm":             {"a: {{ (.Values.a).b }}:1\n", `{"a": {{ (index . 0) }}}`},
		"Jinja":            {"{# why #}\na: 1\n", "{# why #}\n{\"a\": {{ 1 + n }}}"},
		"Jinja, quoted":    {"a: \"{{ b | default(\"c\") }}\"\n", `{"a": "{{ b | default("c") }}"}`},
		"Handlebars":       {"{{> header}}\na: 1\n", `{"a": {{{ raw }}}}`},
		"Mustache":         {"{{! why }}\na: 1\n", "{\n{{^a}}\"a\": 1{{/a}}\n}"},
		"Liquid":           {"{% if a %}\na: 1\n{% endif %}\n", "[{% for a in b %}1,{% endfor %}]"},
		"ERB":              {"<% if a %>\na: 1\nb: 2\n<% end %>\n", `{"a": <%= a %>}`},
		"PHP":              {"a: <?= $a ? 1 : 2 ?>\n", `{"a": <?= $a ?>}`},
		"Terraform":        {"a:\n%{ for x in xs ~}\n  - ${x}\n%{ endfor ~}\n", "[\n%{ for x in xs }\n1\n%{ endfor }\n]"},
		"Terraform values": {"a: ${b ? 1 : 2}\nc: [${d}]\n", `{"a": "${lookup(m, "k")}"}`},
		"Velocity":         {"#if($a)\na: 1\n#else\n- b\n#end\n", "{\n#foreach($a in $b)\n\"a\": $!a\n#end\n}"},
		"FreeMarker":       {"[#if a]\na: 1\n[/#if]\n", "{\n<@field a/>\n}"},
		"Thymeleaf":        {"a: [(${a})] b\n", `{"a": [[${a}]]}`},
		"Razor":            {"a: @Model.A\n", "{\n@if (a) {\n}\n}"},
		"Mako":             {"% for a in b:\n- ${a}\n% endfor\n", "[\n% if a:\n1\n% endif\n]"},
		"Smarty":           {"a: {$a}b\n", `{"a": {$a}}`},
		"Template Toolkit": {"[% IF a %]\na: 1\n[% END %]\n", `{"a": [% a %]}`},
		"Maven":            {"version: @project.version@\n", `{"a": @project.port@}`},
		"Octostache":       {"a: [#{A}]\n", `{"a": #{A}}`},
		"Concourse, CMake": {"a: ((b))\nc: @d@\n", `{"a": ((b.c))}`},
		"Python":           {"a: %(a)s\n", `{"a": %s}`},
		"Backstage":        {"a: %NAME%\n", `{"a": ${{ values.a }}}`},
	} {
		t.Run(engine, func(t *testing.T) {
			if yamlFailure(c.yaml) == "" {
				t.Error("the YAML is valid as it stands, so it shows nothing")
			}
			wantSummary(t, "a.yaml", c.yaml, "")
			wantSummary(t, "a.json", c.json, "")
		})
	}
}

func TestAVariableDoesNotHideASyntaxError(t *testing.T) {
	for _, c := range []struct{ path, content, want string }{
		{"a.yaml", "a: ${A}\nb: c: d\n", "YAML 2-2"},
		{"a.yaml", "#if you like\nrun: echo done: ${A}\n", "YAML 2-2"},
		{"a.yaml", "a: ${{ b ? c : d }}\n", "YAML 1-1"},
		{"a.yaml", "a: @scope/name\n", "YAML 1-1"},
		{"a.json", "{\n\"a\": \"${A}\" \"b\": 1}", "JSON 2-2"},
		{"a.json", `{{"a": 1}}`, "JSON 1-1"},
		{"a.json", "{\n# why\n}", "JSON 2-2"},
	} {
		wantSummary(t, c.path, c.content, "medium File does not parse as "+c.want)
	}
}
