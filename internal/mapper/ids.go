package mapper

import (
	"cmp"
	"encoding/hex"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// Stored features are found by their ids, so a change to this file gives every
// large folder new features, and new reviews to pay for.

const (
	// alphabet is the order of characters in which ranges are cut. The space is the end of a word.
	alphabet     = " 0123456789abcdefghijklmnopqrstuvwxyz"
	firstLetter  = len(" 0123456789")
	maxSlugBytes = 40
)

// middleOf returns where alphabet[low:high] is cut. Few names start with a digit, so digits count for nothing at first.
func middleOf(low, high int) int {
	if low < firstLetter && high > firstLetter {
		return (firstLetter + high) / 2
	}
	return (low + high + 1) / 2
}

// spell writes a lower-case word in the alphabet.
func spell(word string) string {
	if word == "" || strings.Trim(word, alphabet[1:]) == "" {
		return word
	}
	return hex.EncodeToString([]byte(word))
}

func featureID(folder, key string) string {
	name := baseOf(folder)
	if folder == "." {
		name = "root"
	} else if parent := dirOf(folder); parent != "." {
		name = baseOf(parent) + "-" + name
	}
	isSeparator := func(r rune) bool { return r == ' ' || !strings.ContainsRune(alphabet, r) }
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(name+"-"+key), isSeparator), "-")
	slug = strings.TrimRight(slug[:min(len(slug), maxSlugBytes)], "-")
	return "feat_" + cmp.Or(slug, "files") + "_" + text.DigestOf(folder, key)[:10]
}
