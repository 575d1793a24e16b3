package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
)

// commonVariables are what any program needs to start and to reach the network.
const commonVariables = `HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_* XDG_*
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS`

// modelKeys are for the agents that can use any vendor's model.
const modelKeys = `OPENAI_API_KEY OPENAI_BASE_URL ANTHROPIC_API_KEY ANTHROPIC_BASE_URL GEMINI_API_KEY
	GOOGLE_GENERATIVE_AI_API_KEY OPENROUTER_API_KEY XAI_API_KEY GROQ_API_KEY MISTRAL_API_KEY DEEPSEEK_API_KEY
	AZURE_OPENAI_* `

// fallbackPath is used because a shell reads an empty PATH as the working directory.
const fallbackPath = "/usr/local/bin:/usr/bin:/bin"

// allowedEnviron returns the common variables and the named ones, where a name that
// ends in * is a prefix. PATH loses its relative entries.
func allowedEnviron(environ config.Environ, names []string) config.Environ {
	names = append(strings.Fields(commonVariables), names...)
	var allowed config.Environ
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		matches := func(pattern string) bool {
			prefix, isPrefix := strings.CutSuffix(pattern, "*")
			return name == pattern || isPrefix && strings.HasPrefix(name, prefix)
		}
		if name != "PATH" && value != "" && slices.ContainsFunc(names, matches) {
			allowed = append(allowed, entry)
		}
	}
	return append(allowed, "PATH="+cmp.Or(proc.AbsolutePath(environ.Get("PATH")), fallbackPath), "NO_COLOR=1")
}
