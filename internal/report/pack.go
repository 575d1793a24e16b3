package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// PackedSuffix ends the name of a stored report.
const PackedSuffix = ".jsonl.gz"

// Pack returns a report as it is stored: gzip of one JSON line for the run and one for
// each item. So a large report is never in memory a second time.
func Pack(r *Report) ([]byte, error) {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	encoder, head := json.NewEncoder(zip), *r
	head.Items = []Item{}
	err := encoder.Encode(&head)
	for i := 0; err == nil && i < len(r.Items); i++ {
		err = encoder.Encode(&r.Items[i])
	}
	if err = errors.Join(err, zip.Close()); err != nil {
		return nil, fmt.Errorf("pack the report: %w", err)
	}
	return packed.Bytes(), nil
}

// maxUnpackedBytes bounds what a damaged or hostile file can make us allocate.
const maxUnpackedBytes = 2 << 30

// Unpack reads what Pack wrote.
func Unpack(packed []byte) (*Report, error) {
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("unpack the report: %w", err)
	}
	limited := &io.LimitedReader{R: zip, N: maxUnpackedBytes}
	decoder, r := json.NewDecoder(limited), &Report{}
	if err := decoder.Decode(r); err != nil {
		return nil, fmt.Errorf("unpack the report: %w", err)
	}
	for {
		var item Item
		switch err := decoder.Decode(&item); {
		case limited.N == 0:
			return nil, fmt.Errorf("unpack the report: it is over the limit of %d bytes", maxUnpackedBytes)
		case errors.Is(err, io.EOF):
			return r, nil
		case err != nil:
			return nil, fmt.Errorf("unpack the report: %w", err)
		}
		r.Items = append(r.Items, item)
	}
}
