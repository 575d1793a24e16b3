package state

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
)

// site is one empty place for a store, on some back end. The behaviour suite needs
// nothing else of a back end, so a new one adds a row to sites and changes no test.
type site struct {
	// open returns a new client, as another process would be.
	open func(t testing.TB, options Options) *Store
	// age makes a lease's last renewal a day old.
	age func(t testing.TB, lease key)
	// cutOff, if not nil, takes away any other sign of life that a holder gives.
	cutOff func(lease *Lease)
}

var sites = map[string]func(t *testing.T) site{
	"files on one kernel": func(t *testing.T) site {
		checkout := t.TempDir()
		s := fileSite(filepath.Join(checkout, ".clawpatch"), checkout, func(store *Store) *Store { return store })
		s.cutOff = func(lease *Lease) { _ = lease.tenure.(*fileTenure).file.unlock() }
		return s
	},
	"files shared by hosts": func(t *testing.T) site { return fileSite(t.TempDir(), "", onAnotherHost) },
}

func fileSite(dir, within string, place func(*Store) *Store) site {
	return site{
		open: func(t testing.TB, options Options) *Store {
			options.Dir, options.Within = dir, within
			return withHook(place(openStore(t, options)), skipSyncs)
		},
		age: func(t testing.TB, lease key) {
			must(t, os.Chtimes(filepath.Join(dir, lease.name()), time.Time{}, time.Now().Add(-24*time.Hour)))
		},
	}
}

// client opens a store that takes no live lease for stale, however slow the machine.
func (s site) client(t testing.TB) *Store { return s.open(t, Options{StaleAfter: time.Hour}) }

// expire makes a lease stale without its holder knowing, as a long pause does.
func (s site) expire(t testing.TB, lease *Lease) {
	lease.stopRenewing()
	if s.cutOff != nil {
		s.cutOff(lease)
	}
	s.age(t, lease.key)
}

func TestBehaviour(t *testing.T) {
	behaviours := []func(*testing.T, site){
		emptyStoreReadsAsEmpty, aRepeatedChangeWouldChangeNothing, recordsRoundTrip, eachWriteGivesANewVersion,
		badChangesWriteNothing, invalidIDsAreRefused,
		concurrentUpdatesAllCount, unreadableRecordsAreKept, newerRecordsAreLeftAlone, shelvesKeepBytes,
		claimExcludesOthers, releaseRestoresTheStatus, commitStoresAndReleases, replayKeepsTriage,
		staleLeaseIsTakenOver, replacedHolderIsFenced, clearedHolderIsFenced, renewalKeepsALease,
		lossEndsTheContext, checkSeesALoss, oneOfManyClaimsWins, writersDuringAReviewLoseNothing,
		updateKeepsTheLease, commitOutlivesItsFeature, namedLeasesExclude, waitersAreWoken,
		runsFinish, abandonedRunsAreClosed, takeoverClosesOnlyDeadRuns, cleanLocksSparesTheLiving,
		closeReleases, onlyUntouchedEntriesExpire, storeMatchesItsModel,
	}
	for name, newSite := range sites {
		t.Run(name, func(t *testing.T) {
			for _, behaviour := range behaviours {
				function := runtime.FuncForPC(reflect.ValueOf(behaviour).Pointer()).Name()
				t.Run(function[strings.LastIndex(function, ".")+1:], func(t *testing.T) { behaviour(t, newSite(t)) })
			}
		})
	}
}
