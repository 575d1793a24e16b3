package text

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Encoding is how [Decode] reads some content. No legacy encoding is told from another.
type Encoding string

// The encodings.
const (
	UTF8    Encoding = "UTF-8"
	UTF16LE Encoding = "UTF-16LE"
	UTF16BE Encoding = "UTF-16BE"
	// Legacy is anything else, such as GBK, Shift JIS or Latin-1.
	Legacy Encoding = "a legacy encoding"
)

// LegacyAdvice ends a warning that some text is not UTF-8.
const LegacyAdvice = "such text is read as Latin-1, which garbles GBK and other legacy encodings; save it as UTF-8"

// EncodingOf returns the encoding of content.
func EncodingOf(content []byte) Encoding {
	switch order := utf16Order(content); {
	case order == binary.LittleEndian:
		return UTF16LE
	case order == binary.BigEndian:
		return UTF16BE
	case utf8.Valid(content):
		return UTF8
	default:
		return Legacy
	}
}

// EncodeUTF16 returns s with a byte order mark, in UTF16BE if that is given and else in UTF16LE.
func EncodeUTF16(s string, encoding Encoding) []byte {
	var order binary.AppendByteOrder = binary.LittleEndian
	if encoding == UTF16BE {
		order = binary.BigEndian
	}
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		out = order.AppendUint16(out, unit)
	}
	return out
}
