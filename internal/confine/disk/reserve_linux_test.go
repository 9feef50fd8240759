package disk

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// volume has 64 MiB and 4,000 inodes, so a reserve of 8 MiB and 500, and 4 MiB of ballast. Its tests
// check it themselves, in place of [Reserve.Keep].
type volume struct {
	*Reserve
	t *testing.T
}

func newVolume(t *testing.T) volume {
	t.Parallel()
	dir := t.TempDir()
	testenv.SmallVolume(t, dir, 64*mebibyte, 4000)
	v := volume{Open(dir), t}
	v.check()
	return v
}

func (v volume) session(name string, quota Quota) watched {
	quota.Limit = Limit(0)
	return startWatch(v.t, v.Reserve, v.dir+"/"+name, quota)
}

// grow appends to a file, with a check after each mebibyte, and then lets the clock of files move on.
func (v volume) grow(name string, mebibytes int) {
	for range mebibytes {
		write(v.t, v.dir+"/"+name, mebibyte)
		v.check()
	}
	time.Sleep(2 * clockTick)
	v.check()
}

// fill takes all the space and all the inodes.
func (v volume) fill(name string) {
	file, err := os.Create(v.dir + "/" + name)
	must(v.t, err)
	defer file.Close()
	if err := writeNoise(file, 64*mebibyte); !errors.Is(err, unix.ENOSPC) {
		v.t.Fatal(err)
	}
	for i := 0; err == nil; i++ {
		err = os.WriteFile(file.Name()+strconv.Itoa(i), nil, 0o600)
	}
}

func (v volume) isReady(want string) {
	v.t.Helper()
	if err := v.Ready(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		v.t.Errorf("Ready: %v, want %q", err, want)
	}
}

func (v volume) hasBallastFiles(want int) {
	v.t.Helper()
	if files, _ := os.ReadDir(string(v.ballast)); len(files) != want {
		v.t.Errorf("the ballast has %d files, want %d", len(files), want)
	}
}

func forBytes(largest string) Excess {
	return Excess{Reserve: true, Limit: Amount{Bytes: 8 * mebibyte}, Largest: largest}
}

func TestReserveStopsTheSessionThatIsGrowingAndNotTheLargest(t *testing.T) {
	v := newVolume(t)
	large, runaway := v.session("large", Quota{}), v.session("runaway", Quota{})
	v.grow("large/dependencies", 35)
	v.grow("runaway/log", 16)
	runaway.wants(t, Excess{})
	v.grow("runaway/log", 2)
	runaway.wants(t, forBytes("log"))
	v.hasBallastFiles(ballastFiles) // or the runaway would take them before it ended
	runaway.Close()
	v.hasBallastFiles(lastFiles)
	v.grow("large/result", 1)
	large.wants(t, Excess{})

	must(t, os.RemoveAll(runaway.dir))
	v.check()
	v.hasBallastFiles(ballastFiles)
}

func TestReserveDoesNotBlameATouchedFileThatWasThereBefore(t *testing.T) {
	v := newVolume(t)
	steady, runaway := v.session("steady", Quota{}), v.session("runaway", Quota{})
	v.grow("steady/database", 35)
	steady.Check(true)
	v.grow("runaway/log", 16)
	write(t, steady.dir+"/database", 1)
	v.grow("runaway/log", 2)
	runaway.wants(t, forBytes("log"))
	steady.wants(t, Excess{})
}

func TestReserveHasInodesToo(t *testing.T) {
	v := newVolume(t)
	large, runaway := v.session("large", Quota{}), v.session("runaway", Quota{})
	write(t, large.dir+"/dependencies", 20*mebibyte)
	writeMany(t, runaway.dir+"/cache", 3100)
	v.isReady("Paddock keeps 500 files in reserve")
	v.check()
	runaway.wants(t, Excess{Reserve: true, Limit: Amount{Files: 500}, Largest: "cache"})
	large.wants(t, Excess{})
}

func TestReserveBlamesNoSessionForWhatOthersWrite(t *testing.T) {
	v := newVolume(t)
	session := v.session("session", Quota{})
	v.grow("other", 50)
	v.isReady("")
	write(t, session.dir+"/result", mebibyte/2)
	v.grow("other", 4)
	session.wants(t, Excess{})
	v.isReady("is full: its volume has 5.5MiB free, and Paddock keeps 8MiB in reserve")
}

func TestSavingWorkMayTakeMostOfTheReserve(t *testing.T) {
	v := newVolume(t)
	saving := v.session("saving", Quota{MayUseReserve: true})
	v.grow("saving/bundle", 56)
	saving.wants(t, Excess{})
	v.grow("saving/bundle", 4)
	saving.wants(t, forBytes("bundle"))
}

func TestBallastLetsTheServiceGoOnAndRestartOnAFullVolume(t *testing.T) {
	v := newVolume(t)
	v.fill("first")
	v.check()
	v.hasBallastFiles(ballastFiles) // or whatever is filling the volume would take them
	time.Sleep(settleTime)
	v.check()
	write(t, v.dir+"/store", 2*mebibyte)

	v.fill("second")
	Open(v.dir)
	write(t, v.dir+"/journal", mebibyte/2)
	v.isReady("is full")
}

func TestReadySaysWhenTheVolumeIsReadOnly(t *testing.T) {
	v := newVolume(t)
	v.isReady("")
	must(t, unix.Mount("", v.dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
	v.isReady("is read-only")
}

func TestBlame(t *testing.T) {
	for name, test := range map[string]struct {
		growth map[string]int64
		want   []string
	}{
		"one runaway":       {map[string]int64{"a": 70, "b": 30, "c": 0}, []string{"a"}},
		"two alike":         {map[string]int64{"a": 48, "b": 50, "c": 2}, []string{"a", "b"}},
		"somebody else":     {map[string]int64{"a": 20, "b": 5}, nil},
		"no session at all": {nil, nil},
	} {
		if got := blame(test.growth, 100); !slices.Equal(got, test.want) {
			t.Errorf("%s: blamed %q, want %q", name, got, test.want)
		}
	}
}
