package state

import (
	"bytes"
	"encoding/json"
	"slices"
)

// keepUnknownKeys carries keys that our types lack, at any depth, over a rewrite.
// stored is the JSON as it was found; before and after are our own encodings of it
// on either side of the change. A key in stored that before lacks is not ours.
func keepUnknownKeys(stored, before, after []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, stored) != nil {
		return after
	}
	return mergeValue(compact.Bytes(), before, after)
}

func mergeValue(stored, before, after []byte) []byte {
	if len(stored) == 0 || len(before) == 0 || bytes.Equal(stored, before) ||
		stored[0] != after[0] || before[0] != after[0] {
		return after
	}
	switch after[0] {
	case '{':
		return mergeObject(members(stored), members(before), members(after))
	case '[':
		return mergeArray(elements(stored), elements(before), elements(after))
	default:
		return after
	}
}

func mergeObject(stored, before, after object) []byte {
	var parts [][]byte
	add := func(name string, value []byte) {
		quoted, _ := marshal(name) // A string always encodes.
		parts = append(parts, slices.Concat(quoted, []byte(":"), value))
	}
	for _, name := range after.names {
		add(name, mergeValue(stored.values[name], before.values[name], after.values[name]))
	}
	for _, name := range stored.names {
		if !before.has(name) && !after.has(name) {
			add(name, stored.values[name])
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}"))
}

// mergeArray keeps the unknown keys of each element that the change left alone.
func mergeArray(stored, before, after []json.RawMessage) []byte {
	parts := make([][]byte, len(after))
	for i, element := range after {
		parts[i] = element
		was := slices.IndexFunc(before, func(b json.RawMessage) bool { return bytes.Equal(b, element) })
		if was >= 0 && was < len(stored) {
			parts[i] = mergeValue(stored[was], before[was], element)
			before[was] = nil
		}
	}
	return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
}

// object is a JSON object with its keys in order.
type object struct {
	names  []string
	values map[string]json.RawMessage
}

// has folds case as encoding/json does: a kept "Status" would override our "status".
func (o object) has(name string) bool {
	return slices.ContainsFunc(o.names, func(known string) bool { return bytes.EqualFold([]byte(known), []byte(name)) })
}

// members splits an object that is known to be valid JSON.
func members(data []byte) object {
	out := object{values: map[string]json.RawMessage{}}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if _, err := decoder.Token(); err != nil {
		return out
	}
	for decoder.More() {
		token, err := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if err != nil || !isName || decoder.Decode(&value) != nil {
			break
		}
		if _, seen := out.values[name]; !seen {
			out.names = append(out.names, name)
		}
		out.values[name] = value
	}
	return out
}

func elements(data []byte) []json.RawMessage {
	var out []json.RawMessage
	if json.Unmarshal(data, &out) != nil {
		return nil
	}
	return out
}
