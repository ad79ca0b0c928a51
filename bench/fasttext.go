package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pgtags/pgtags/sql"
)

// peerLine is what fastText reads of a place: the name, and a cell of five degrees.
const peerLine = `translate(name, E'\t\n\r\\', '') || ' ' || concat(floor(lat / 5), '_', floor(lon / 5))`

const peerCall = "fasttext_tags(" + peerLine + ")"

// python is where internal/test/compat/install.sh puts the peers.
func python() string {
	cache := "/var/cache"
	if os.Geteuid() != 0 {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(cache, "pgtags-compat/peers/bin/python")
}

func (b *bench) peerVersions() string {
	versions, err := b.command(near, python(), "-c", `from importlib.metadata import version as v
print(f"ONNX Runtime {v('onnxruntime')}, PyTorch {v('torch')} and fastText {v('fasttext')}.")`).Output()
	if err != nil {
		return "The peers are missing: run `internal/test/compat/install.sh peers`."
	}
	return strings.TrimSpace(string(versions))
}

// script gives the command for an action of peers/script.py.
func (b *bench) script(r route, action string) *exec.Cmd {
	return b.command(r, python(), "-c", string(must(peers.ReadFile("peers/script.py"))), action, "peer.bin", b.server.Program("psql"), peerLine)
}

// withFastText has a job first train the peer, which learns the model's answers so that both write much the same.
func (b *bench) withFastText(j *job) *job {
	work := j.run
	j.run = func(s setting) sample {
		b.prepare("fastText", func() {
			b.needAnswers()
			run(b.script(near, "train"))
			b.exec(fmt.Sprintf(string(must(peers.ReadFile("peers/function.sql"))), sql.QuoteLiteral(filepath.Join(b.dir, "peer.bin"))))
			for _, l := range b.direct {
				b.send(l, "SELECT fasttext_tags('')") // This loads the model.
			}
		})
		return work(s)
	}
	return j
}
