package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

const (
	// keepAlive is shorter than the time after which proxies drop a silent stream.
	keepAlive = 15 * time.Second
	// writePatience drops a client that has stopped reading.
	writePatience = 30 * time.Second
)

// events streams a run as server-sent events: "step" for each event, and "run" whenever its record changes.
func (a api) events(w http.ResponseWriter, r *http.Request) error {
	after, err := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil || after < 0 {
		return config.Invalid("after and Last-Event-ID take the seq of an event")
	}
	control := http.NewResponseController(w)
	var lastRun []byte
	var lastWrite time.Time
	for update, err := range a.Follow(r.Context(), r.PathValue("id"), after) {
		if err != nil && lastRun == nil {
			return err
		}
		if err != nil {
			break // The client reconnects.
		}
		if lastRun == nil {
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("X-Accel-Buffering", "no")
			_ = control.SetReadDeadline(time.Time{}) // It would end the stream.
		}
		var out bytes.Buffer
		for _, event := range update.Events {
			data, _ := json.Marshal(event) // It was read from JSON.
			fmt.Fprintf(&out, "id: %d\nevent: step\ndata: %s\n\n", event.Seq, data)
		}
		if run, _ := json.Marshal(update.Run); !bytes.Equal(run, lastRun) {
			lastRun = run
			fmt.Fprintf(&out, "event: run\ndata: %s\n\n", run)
		}
		if out.Len() == 0 && time.Since(lastWrite) < keepAlive {
			continue
		}
		lastWrite = time.Now()
		if out.Len() == 0 {
			out.WriteString(":\n\n")
		}
		_ = control.SetWriteDeadline(lastWrite.Add(writePatience))
		if _, err := out.WriteTo(w); err != nil || control.Flush() != nil {
			break
		}
	}
	return nil
}
