package checks

import (
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// templateTag matches the start of a tag that only a template engine gives a meaning.
var templateTag = text.Pattern(`(?m)` + strings.Join([]string{
	// Go, Helm, Jinja, Liquid, Mustache, Handlebars. GitHub's ${{ }} is valid YAML as it stands.
	`(^|[^$])\{\{[-~+{ \t]*([.$#/A-Za-z_(>!^&@*]|\r?$|["'0-9][^:\n]*\}\}|["'][^\n]*\|)`,
	`\{%|\{#|\[%`,                      // Jinja, Twig, Liquid, Template Toolkit
	`<%|<\?php|<\?=`,                   // ERB, EJS, JSP, PHP
	`</?#|<@|\[/?#[a-z]+[ (\]]`,        // FreeMarker, T4, Thymeleaf
	`%\{~?\s*(if|for|else|end)`,        // Terraform
	`\{(if|foreach|section) [^:\n]*\$`, // Smarty
	`#\{(if|unless|each) `,             // Octostache
	// Velocity, Razor, Blade, Mako
	`[#@](if|elseif|foreach|for|set|macro|parse|include) ?\(|^\s*@(\{|model )|^\s*% ?(if|for) .*:\s*$`,
	`^#(if|ifdef|ifndef) [A-Z_!(]+\w*\)?\r?$|^#include ["<]`, // The C preprocessor
}, "|"))

// placeholder matches the whole of a variable that a build replaces, such as ${NAME} or @name@.
var placeholder = text.Pattern(strings.Join([]string{
	`\[[\[(]\$\{.*?\}[\])]\]`, `[$#%]!?\{[^{}\n]+\}`, `\{\$[^{}\n]+\}`, `\$\([\w.]+\)`, `\(\([\w.:/-]+\)\)`,
	`@[\w.-]+@`, `@Model\b[\w.]*`, `%\w+%`, `%\(\w+\)[sd]`,
}, "|"))

// bareVariable matches the start of a variable where JSON or TOML expects a name or a value.
var bareVariable = text.Pattern(`(^|[\s:=,\[{(.*])(\$!?[{(]{0,2} ?[A-Za-z_]|[#%]\{|@[\w(]|%\w+%|%(\(\w+\))?[sd]\b|\(\(\w|__[A-Z_]+__)`)

// isTemplate reports whether the file becomes valid only when something fills it in.
func isTemplate(file *source, language string, parse func(*source) *syntaxError, failedLine int) bool {
	line := file.line(failedLine)
	if language == "YAML" || language == "XML" {
		// These parsers often stop far from the tag that misled them.
		if templateTag().MatchString(file.content) || strings.HasPrefix(strings.TrimSpace(line), "$") {
			return true
		}
	} else if templateTag().MatchString(line) || bareVariable().MatchString(outsideQuotes(line)) {
		// A variable inside quotes is valid as it stands, so it explains nothing.
		return true
	}
	filled := placeholder().ReplaceAllString(file.content, "0")
	return filled != file.content && parse(&source{path: file.path, content: filled}) == nil
}

func outsideQuotes(line string) string {
	var outside strings.Builder
	for i, part := range strings.Split(strings.ReplaceAll(line, `\"`, ""), `"`) {
		if i%2 == 0 {
			outside.WriteString(part)
		}
	}
	return outside.String()
}
