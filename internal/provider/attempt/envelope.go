package attempt

import (
	"cmp"
	"encoding/json"
	"strings"
)

// APIError is the inside of an error envelope. Some servers send only a string.
type APIError struct {
	Message, Type, Param string
	// Code is a word or an HTTP status.
	Code json.RawMessage
	// Metadata.Raw is what OpenRouter was told by the vendor behind it.
	Metadata struct{ Raw json.RawMessage }
}

// UnmarshalJSON accepts both forms.
func (e *APIError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	type fields APIError
	return json.Unmarshal(data, (*fields)(e))
}

// CodeText returns the code without quotes, or "" if there is none.
func (e *APIError) CodeText() string {
	return strings.TrimSuffix(strings.Trim(string(e.Code), `"`), "null")
}

// String returns the message with its labels.
func (e *APIError) String() string {
	message := e.Message
	if cause := e.cause(); cause != "" {
		message = strings.TrimPrefix(message+": "+cause, ": ")
	}
	if labels := strings.Fields(e.Type + " " + e.CodeText() + " " + e.Param); len(labels) > 0 {
		return message + " [" + strings.Join(labels, ", ") + "]"
	}
	return message
}

// cause reads Metadata.Raw: text, an envelope, or an envelope in a string.
func (e *APIError) cause() string {
	raw := string(e.Metadata.Raw)
	_ = json.Unmarshal(e.Metadata.Raw, &raw) // What is no string stays as it is.
	return strings.TrimSuffix(cmp.Or(ErrorDetail([]byte(raw)), raw), "null")
}

// ErrorDetail returns the text of an error envelope, or "" for any other body.
func ErrorDetail(body []byte) string {
	// Gemini puts its envelope in a list.
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var envelope struct{ Error *APIError }
	if json.Unmarshal(body, &envelope) == nil && envelope.Error != nil {
		return envelope.Error.String()
	}
	var bare APIError
	if json.Unmarshal(body, &bare) == nil && bare.Message != "" {
		return bare.String()
	}
	return ""
}

// Content is a message's text, which is sent as a string or as a list of parts.
type Content string

// UnmarshalJSON accepts both forms.
func (c *Content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) == nil {
		return nil
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var joined strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			joined.WriteString(part.Text)
		}
	}
	*c = Content(joined.String())
	return err
}
