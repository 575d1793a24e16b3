package report

// box is a rectangle.
type box struct{ X, Y, Width, Height float64 }

// treemap divides space into one box per weight, with areas in proportion. Weights are
// positive and sorted, largest first. Rows grow for as long as that makes their boxes more square.
func treemap(weights []float64, space box) []box {
	var remaining float64
	for _, weight := range weights {
		remaining += weight
	}
	scale := space.Width * space.Height / remaining
	boxes := make([]box, 0, len(weights))
	for len(weights) > 0 {
		side := min(space.Width, space.Height)
		size, sum := 1, weights[0]
		elongation := func(size int, sum float64) float64 {
			depth := sum * scale / side
			return max(weights[0]*scale/(depth*depth), depth*depth/(weights[size-1]*scale))
		}
		for size < len(weights) && elongation(size+1, sum+weights[size]) <= elongation(size, sum) {
			size, sum = size+1, sum+weights[size]
		}
		depth, offset, upright := sum*scale/side, 0.0, space.Width >= space.Height
		for _, weight := range weights[:size] {
			length := side * weight / sum
			if upright {
				boxes = append(boxes, box{space.X, space.Y + offset, depth, length})
			} else {
				boxes = append(boxes, box{space.X + offset, space.Y, length, depth})
			}
			offset += length
		}
		if upright {
			space.X, space.Width = space.X+depth, space.Width-depth
		} else {
			space.Y, space.Height = space.Y+depth, space.Height-depth
		}
		weights = weights[size:]
	}
	return boxes
}
