package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
)

// Append implements [queue.Queue]. The numbers come from the run's own row, whose lock makes
// them commit in order. With a sequence, a follower could pass over one that commits late.
func (q *Queue) Append(ctx context.Context, id string, events []queue.Event) error {
	const insert = `
		WITH run AS (UPDATE clawrun.server_runs SET last_seq = last_seq + cardinality($2::text[]) WHERE id = $1 RETURNING id, last_seq)
		INSERT INTO clawrun.server_events (run_id, seq, event, digest)
		SELECT run.id, last_seq - cardinality($2::text[]) + place, event, digest
		FROM run, unnest($2::text[], $3::text[]) WITH ORDINALITY AS batch (event, digest, place)
		ON CONFLICT DO NOTHING`
	var encoded, digests []string
	for _, event := range events {
		data, err := json.Marshal(event)
		if err != nil {
			return fmt.Errorf("encode an event: %w", err)
		}
		encoded, digests = append(encoded, string(data)), append(digests, text.Digest(data))
	}
	return q.try(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, insert, id, encoded, digests)
		return err
	})
}

// Events implements [queue.Queue].
func (q *Queue) Events(ctx context.Context, id string, after int64) (events []queue.Event, err error) {
	if !queue.IsID(id) {
		return nil, queue.ErrNotFound
	}
	err = q.try(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, "SELECT seq, event FROM clawrun.server_events WHERE run_id = $1 AND seq > $2 ORDER BY seq LIMIT $3", id, after, queue.EventPage)
		events, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (event queue.Event, err error) {
			var seq int64
			var data []byte
			if err = row.Scan(&seq, &data); err == nil {
				err = json.Unmarshal(data, &event)
			}
			event.Seq = seq
			return event, err
		})
		return err
	})
	return events, err
}
