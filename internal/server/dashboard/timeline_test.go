package dashboard

import (
	"fmt"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func TestBarsShareOneAxisAndNeverOverlap(t *testing.T) {
	lock := &queue.Lock{Rule: "L2"}
	laid := layOut([]service.Shift{
		{Start: at(0), End: at(4), Spans: []service.Span{
			{Start: at(0), End: at(2), Outcome: service.Done},
			{Start: at(1), End: at(4), Outcome: service.Lost},
			{Start: at(2), End: at(3), Outcome: service.Done},
		}},
		{Start: at(5), End: at(10), Spans: []service.Span{
			{Start: at(5), End: at(6), Outcome: service.Done, Waiting: true, Lock: lock},
			{Start: at(6), End: at(10), Outcome: service.Done, Lock: lock},
		}},
	})
	var got string
	for _, shift := range laid.Shifts {
		for _, b := range shift.Bars {
			got += fmt.Sprintf("%s %g+%g line %d takeover %t\n", b.Class, b.X, b.Width, b.Y/rowHeight, b.Takeover)
		}
	}
	const want = `done 0+20 line 0 takeover false
lost 10+30 line 1 takeover false
done 20+10 line 0 takeover false
waiting 50+10 line 0 takeover false
done 60+40 line 0 takeover true
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAHugeRunKeepsItsFailuresInView(t *testing.T) {
	spans := make([]service.Span, maxBars+5)
	for i := range spans {
		spans[i] = service.Span{Start: at(i), End: at(i + 1), Outcome: service.Done}
	}
	spans[len(spans)-1].Outcome = service.Failed
	laid := layOut([]service.Shift{{Start: at(0), End: at(len(spans)), Spans: spans}})
	if bars := laid.Shifts[0].Bars; laid.Omitted != 4 || bars[len(bars)-1].Class != "failed" {
		t.Errorf("%d omitted, and the last bar is %+v", laid.Omitted, bars[len(bars)-1])
	}
}
