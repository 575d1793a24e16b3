package prompt

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

func (c *Checkout) resolve(cited string) (File, bool) {
	for _, form := range pathForms(cited) {
		if file, found := c.Open(form); found {
			return file, true
		}
	}
	// An accent has two spellings, and a model repeats the usual one whichever it is shown.
	cited = norm.NFC.String(cited)
	base := path.Base(cleanPath(cited))
	for _, paths := range [][]string{c.Shown, c.Paths} {
		names := map[string]string{}
		for _, name := range paths {
			if form := norm.NFC.String(name); path.Base(form) == base {
				names[form] = name
			}
		}
		if name, found := resolveAmong(names, cited); found {
			return c.Open(name)
		}
	}
	return File{}, false
}

// pathForms returns what a reviewer may mean by a path as it stands, most literal first.
func pathForms(cited string) []string {
	clean := cleanPath(cited)
	return []string{cited, unquoted(cited), clean, strings.TrimPrefix(clean, "a/"), strings.TrimPrefix(clean, "b/")}
}

// resolveAmong finds cited among the keys of names, and returns the path under that key.
func resolveAmong(names map[string]string, cited string) (string, bool) {
	clean := cleanPath(cited)
	for _, form := range pathForms(cited) {
		if name, ok := names[form]; ok {
			return name, true
		}
	}
	// An agent gives absolute paths, and a model may leave out leading folders.
	for rest, more := clean, path.IsAbs(clean); more; {
		_, rest, more = strings.Cut(rest, "/")
		if name, ok := names[rest]; ok {
			return name, true
		}
	}
	var endings []string
	for form, name := range names {
		if strings.HasSuffix(form, "/"+clean) && !slices.Contains(endings, name) {
			endings = append(endings, name)
		}
	}
	if len(endings) != 1 {
		return "", false
	}
	return endings[0], true
}

// unquoted undoes ShowPath, whether or not the reviewer kept the quotation marks.
func unquoted(cited string) string {
	for _, form := range []string{cited, `"` + cited + `"`} {
		if name, err := strconv.Unquote(form); err == nil {
			return name
		}
	}
	return cited
}

func cleanPath(cited string) string {
	cited = strings.ReplaceAll(strings.Trim(cited, " \t\r\n`\"'"), `\`, "/")
	if name, lines, found := strings.Cut(cited, ":"); found && strings.Trim(lines, "0123456789:-") == "" {
		cited = name
	}
	return path.Clean(strings.TrimPrefix(cited, "file://"))
}
