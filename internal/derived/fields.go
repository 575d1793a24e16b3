package derived

import "encoding/binary"

// Append adds strings to an entry, each after its length.
func Append(data []byte, fields ...string) []byte {
	for _, field := range fields {
		data = append(binary.AppendUvarint(data, uint64(len(field))), field...)
	}
	return data
}

// Fields is strings that [Append] has joined.
type Fields string

// Next takes the first string off. It returns "" once there is none.
func (f *Fields) Next() string {
	length, size := binary.Uvarint([]byte((*f)[:min(len(*f), binary.MaxVarintLen64)]))
	if size <= 0 || length > uint64(len(*f)-size) {
		*f = ""
		return ""
	}
	field := (*f)[size:][:length]
	*f = (*f)[size+len(field):]
	return string(field)
}

// All yields the strings.
func (f Fields) All(yield func(string) bool) {
	for f != "" && yield(f.Next()) {
	}
}
