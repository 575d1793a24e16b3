package limiter

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestRepositoriesTakeTurnsAndAWaiterMayLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type grant struct {
			repo    string
			release func()
		}
		limiter, grants := New(2), make(chan grant, 10)
		ask := func(ctx context.Context, repo string) {
			go func() {
				if release, err := limiter.Acquire(ctx, repo); err == nil {
					grants <- grant{repo, release}
				}
			}()
			synctest.Wait()
		}
		impatient, leave := context.WithCancel(t.Context())
		for _, repo := range "aaaaabbc" {
			ask(t.Context(), string(repo))
		}
		ask(impatient, "x")
		leave()
		var order string
		for range 8 {
			if synctest.Wait(); len(grants) > 2 {
				t.Fatalf("%d slots are held", len(grants))
			}
			next := <-grants
			order += next.repo
			next.release()
			next.release()
		}
		if synctest.Wait(); order != "aabcabaa" || limiter.free != 2 || len(limiter.shares) > 0 {
			t.Errorf("got the order %s, with %d free and %d repositories remembered", order, limiter.free, len(limiter.shares))
		}
	})
}
