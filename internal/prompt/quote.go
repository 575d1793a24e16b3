package prompt

import (
	"slices"
	"sort"
	"strings"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
)

// distinctiveBytes is the length from which a quote can overrule the cited path, or a
// fragment can stand for its quote.
const distinctiveBytes = 10

// quoteForms returns what to search for, most faithful first, all without white space.
func quoteForms(quote string) []string {
	var forms []string
	add := func(form string) {
		var out strings.Builder
		for line := range strings.Lines(form) {
			out.WriteString(squeeze(text.Visible(strings.TrimRight(line, "\r\n"))))
		}
		if out.Len() > 0 && !slices.Contains(forms, out.String()) {
			forms = append(forms, out.String())
		}
	}
	bare := withoutRowPrefixes(quote)
	add(quote)
	add(bare)
	add(mapLines(bare, withoutDecoration))
	add(strings.Trim(bare, "` \n"))
	longest := ""
	for fragment := range strings.SplitSeq(strings.ReplaceAll(bare, "…", "..."), "...") {
		if len(squeeze(fragment)) > len(squeeze(longest)) {
			longest = fragment
		}
	}
	if len(squeeze(longest)) >= distinctiveBytes {
		add(longest)
	}
	return forms
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }

func mapLines(s string, change func(string) string) string {
	return strings.Join(lists.Map(strings.Split(s, "\n"), change), "\n")
}

func withoutRowPrefixes(quote string) string {
	return mapLines(quote, func(line string) string {
		if rest, found := cutRowPrefix(line); found {
			return strings.TrimPrefix(rest, " ")
		}
		return line
	})
}

// withoutDecoration removes a code fence, a "12:" or a diff's sign.
func withoutDecoration(line string) string {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "```") {
		return ""
	}
	if rest := strings.TrimLeft(line, "0123456789"); rest != line {
		return strings.TrimPrefix(rest, ":")
	}
	return strings.TrimPrefix(strings.TrimPrefix(line, "+"), "-")
}

// occurrences returns where the first form that the section holds stands. Each is sought in
// the present code, then in the code as it was, then in both as the prompt shows them.
func (s section) occurrences(forms []string) []lineRange {
	if len(forms) == 0 {
		return nil
	}
	views := []view{s.view(Kept, Added)}
	if slices.ContainsFunc(s.rows, func(r Row) bool { return r.Kind == Removed }) {
		views = append(views, s.view(Kept, Removed), s.view(Kept, Added, Removed))
	}
	for _, form := range forms {
		for _, next := range views {
			if found := next.find(form); len(found) > 0 {
				return found
			}
		}
	}
	return nil
}

// findQuote returns the claimed lines if they hold the quote, else its nearest occurrence.
func (s section) findQuote(forms []string, claimed lineRange) (lineRange, bool) {
	found := s.occurrences(forms)
	if len(found) == 0 {
		return lineRange{}, false
	}
	distance := func(lines lineRange) int { return max(0, lines.start-claimed.end, claimed.start-lines.end) }
	// A reviewer that gives no line was told to do so for removed code, which may also stand elsewhere.
	if claimed.start == 0 {
		removed := s.view(Removed)
		for _, form := range forms {
			if gone := removed.find(form); len(gone) > 0 {
				return gone[0], true
			}
		}
	}
	nearest := slices.MinFunc(found, func(a, b lineRange) int { return distance(a) - distance(b) })
	if sent, ok := s.clamp(claimed); ok && distance(nearest) == 0 {
		return lineRange{min(sent.start, nearest.start), max(sent.end, nearest.end)}, true
	}
	return nearest, true
}

// findElsewhere looks for a quote whose path is wrong. It must stand once in all that was shown.
func findElsewhere(sections []section, forms []string) (holder section, lines lineRange, ok bool) {
	forms = slices.DeleteFunc(slices.Clone(forms), func(form string) bool { return len(form) < distinctiveBytes })
	count := 0
	for _, next := range sections {
		if found := next.occurrences(forms); len(found) > 0 {
			holder, lines, count = next, found[0], count+len(found)
		}
	}
	return holder, lines, count == 1
}

// view is some of a section's rows as one string without white space.
type view struct {
	text    string
	section section
	rows    []Row
	// ends holds the offset in text at which each row ends.
	ends []int
}

func (s section) view(kinds ...RowKind) view {
	made := view{section: s}
	var out strings.Builder
	for _, r := range s.rows {
		if slices.Contains(kinds, r.Kind) {
			for word := range strings.FieldsSeq(r.Text) {
				out.WriteString(word)
			}
			made.rows, made.ends = append(made.rows, r), append(made.ends, out.Len())
		}
	}
	made.text = out.String()
	return made
}

func (v view) find(form string) []lineRange {
	var found []lineRange
	for from := 0; ; {
		offset := strings.Index(v.text[from:], form)
		if offset < 0 {
			return found
		}
		first, last := sort.SearchInts(v.ends, from+offset+1), sort.SearchInts(v.ends, from+offset+len(form))
		head, tail := v.section.linesOf(v.rows[first]), v.section.linesOf(v.rows[last])
		found = append(found, lineRange{min(head.start, tail.start), max(head.end, tail.end)})
		from = v.ends[first]
	}
}
