package main

import "testing"

func TestRewriteKeepsWhatDidNotRun(t *testing.T) {
	took := sized(1000, near)
	ran := func(name string, times ...float64) *job {
		j := &job{name: name, samples: map[setting][]sample{}}
		for _, seconds := range times {
			j.samples[took.setting] = append(j.samples[took.setting], sample{wall: seconds})
		}
		return j
	}
	ours, peer, skipped := ran("Ours", 9, 0.5, 0.25), ran("Peer", 1.5), &job{name: "Skipped"}
	jobs := table{name: "jobs", heading: "Job", columns: []column{took}, jobs: []*job{ours, skipped, peer, {name: "Never run"}}, ratios: []ratio{
		took.ratio("Speed", peer, ours, goal{least: 4}), took.ratio("Time", ours, peer, goal{most: 0.5}), took.ratio("Half measured", skipped, ours, goal{}),
	}}
	const page = `<!-- bench: conditions -->
Old machine

<!-- bench: jobs -->
| Job | 1,000 rows |
|---|--:|
| Removed | 1 s |
| Ours | 2 s |
| Skipped | 3 s |

<!-- bench: ratios -->

Text.

<!-- bench: other -->
| Untouched |
`
	const want = `<!-- bench: conditions -->
New machine

<!-- bench: jobs -->
| Job | 1,000 rows |
|---|--:|
| Ours | 500 ms |
| Skipped | 3 s |
| Peer | 1.5 s |

<!-- bench: ratios -->
| Ratio | Measured | Goal | Met |
|---|--:|--:|--:|
| Speed | 3.00 | at least 4 | **no** |
| Time | 0.33 | at most 0.5 | yes |

Text.

<!-- bench: other -->
| Untouched |
`
	if got := rewrite(page, "New machine", jobs.markdown(), ratios([]table{jobs})); got != want {
		t.Errorf("got:\n%s", got)
	}
}
