package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// table is a Markdown table, aligned so that it also reads well on a terminal.
type table struct {
	heading []string
	rows    [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) print(out io.Writer) {
	if len(t.rows) == 0 {
		return
	}
	fmt.Fprintln(out)
	aligned := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	rule := slices.Repeat([]string{"---"}, len(t.heading))
	for _, cells := range append([][]string{t.heading, rule}, t.rows...) {
		fmt.Fprintf(aligned, "| %s\t|\n", strings.Join(cells, "\t| "))
	}
	_ = aligned.Flush() // There is nowhere to report a failure to print.
}

func (b *bench) print(out io.Writer) {
	for _, p := range slices.Concat(b.programs, b.changeReviewers[1:]) {
		fmt.Fprintf(out, "%s %s, ", p.name, p.version)
	}
	fmt.Fprintf(out, "%s/%s, %d cores. Times are the median (range) of %d runs.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.runs)
	for _, t := range []table{b.comparisons, b.latencies, b.growths, b.pulls, b.realPulls, b.laterPushes, b.coverages, b.sights} {
		t.print(out)
	}
}

func (b *bench) addComparison(work string, r results, note string) {
	b.comparisons.heading = []string{
		"Work", "clawrun", "Peer", "Times faster", "clawrun memory", "Peer memory", "Share of memory", "Calls, clawrun / peer", "Note",
	}
	ours := r[0].summary()
	if len(r) == 1 {
		b.comparisons.add(work, showTimes(r[0]), "-", "-", showBytes(ours.Memory), "-", "-", strconv.Itoa(ours.calls), note)
		return
	}
	peer := r[1].summary()
	b.comparisons.add(work, showTimes(r[0]), showTimes(r[1]), ratio(peer.Time, ours.Time),
		showBytes(ours.Memory), showBytes(peer.Memory), ratio(ours.Memory, peer.Memory), fmt.Sprintf("%d / %d", ours.calls, peer.calls), note)
}

func (b *bench) addLatency(work string, ours samples, peer string) {
	b.latencies.heading = []string{"Wait", "clawrun", "Samples", "Peer"}
	b.latencies.add(work, showTimes(ours), strconv.Itoa(len(ours)), peer)
}

func showTimes(all samples) string {
	median := showTime(all.summary().Time)
	if len(all) == 1 {
		return median
	}
	fastest, slowest := all.span()
	return fmt.Sprintf("%s (%s to %s)", median, showTime(fastest), showTime(slowest))
}

func showTime(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func showBytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

func ratio[T ~int64](a, b T) string {
	if b == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", float64(a)/float64(b))
}
