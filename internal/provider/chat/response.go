package chat

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	// maxWholeBytes leaves room for the escapes and the envelope around a reply.
	maxWholeBytes = 2 * answer.MaxReplyBytes
	// maxStreamBytes is larger, since a stream wraps each token in an envelope of its own.
	maxStreamBytes = 128 << 20
)

var (
	errNotAReply = errors.New("the response is not a model's reply")
	errBrokeOff  = errors.New("the stream ended before the reply did")
)

func errTooLong(limit int) error {
	return attempt.Fail(attempt.Malformed, "malformed output: the response is longer than %d MiB", limit>>20)
}

// response is a successful response. Reading it reports each sign of life, and keeps the start for the record.
type response struct {
	http     *http.Response
	progress attempt.Progress
	start    []byte
	size     int
}

func (r *response) Read(buffer []byte) (int, error) {
	if r.size > maxStreamBytes {
		return 0, errTooLong(maxStreamBytes)
	}
	count, err := r.http.Body.Read(buffer)
	if count > 0 && r.progress != nil {
		r.progress.Heard()
	}
	if len(r.start) < 2*attempt.MaxSavedBytes {
		r.start = append(r.start, buffer[:count]...)
	}
	r.size += count
	return count, err
}

func (r *response) close() { _ = r.http.Body.Close() }

func (r *response) decode(p protocol) (got outcome, err error) {
	body := bufio.NewReader(r)
	if startsStream(body) {
		// The blank line ends a last event that the server left open.
		got, err = p.decodeStream(io.MultiReader(body, strings.NewReader("\n\n")))
		got.streamed = true
	} else {
		var whole []byte
		switch whole, err = io.ReadAll(io.LimitReader(body, maxWholeBytes+1)); {
		case err != nil:
		case len(whole) > maxWholeBytes:
			err = errTooLong(maxWholeBytes)
		default:
			got, err = p.decodeWhole(whole)
		}
	}
	if cost, err := strconv.ParseFloat(r.http.Header.Get("X-Litellm-Response-Cost"), 64); err == nil && cost > 0 && cost < 1e6 {
		got.usage.CostUSD = cost
	}
	got.raw = r.start
	if refused, ok := errors.AsType[*refusal](err); ok {
		refused.body, refused.retryAfter = r.start, retryAfter(r.http.Header)
	}
	return got, err
}

// startsStream goes by the content, since servers and proxies mislabel both forms.
// It drops what some send ahead of either to keep a connection alive.
func startsStream(body *bufio.Reader) bool {
	for {
		next, _, err := body.ReadRune()
		if err != nil {
			return false
		}
		if !strings.ContainsRune(" \t\r\n\ufeff", next) {
			_ = body.UnreadRune() // It follows a ReadRune.
			break
		}
	}
	start, _ := body.Peek(len("event:")) // A shorter body is judged as it is.
	return text.StartsWithAny(string(start), ":", "data:", "event:", "id:", "retry:")
}

// eventsOf splits a stream into server-sent events. Given a request, the SDK returns typed errors.
func eventsOf(stream io.Reader) ssestream.Decoder {
	return ssestream.NewDecoder(&http.Response{Body: io.NopCloser(stream), Request: &http.Request{}})
}
