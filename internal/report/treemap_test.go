package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTreemapFillsItsSpaceInProportionWithoutOverlap(t *testing.T) {
	const tolerance = 1e-4
	random := rand.New(rand.NewPCG(4, 4))
	for size := range 80 {
		weights, total := make([]float64, size), 0.0
		for i := range weights {
			weights[i] = math.Ceil(math.Pow(10, 5*random.Float64()))
			total += weights[i]
		}
		slices.Sort(weights)
		slices.Reverse(weights)
		boxes := treemap(weights, box{Width: 300, Height: 100})
		if len(boxes) != size {
			t.Fatalf("%d boxes for %d weights", len(boxes), size)
		}
		for i, b := range boxes {
			inside := b.X >= 0 && b.Y >= 0 && b.X+b.Width < 300+tolerance && b.Y+b.Height < 100+tolerance
			if !inside || math.Abs(b.Width*b.Height-30000*weights[i]/total) > tolerance {
				t.Fatalf("weight %v of %v has the box %+v", weights[i], total, b)
			}
			for _, o := range boxes[:i] {
				if min(b.X+b.Width, o.X+o.Width)-max(b.X, o.X) > tolerance && min(b.Y+b.Height, o.Y+o.Height)-max(b.Y, o.Y) > tolerance {
					t.Fatalf("%+v overlaps %+v", b, o)
				}
			}
		}
	}
}
