//go:build soak

package soak

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

// prepareUpstream migrates the database, and starts what the flags put in front of it. It
// gives the proxies' upstream, and a URL for each of the pooler's pools.
func prepareUpstream(t *testing.T, direct *pgx.ConnConfig, addr string) (upstream string, pools []string) {
	stack.Check(t, schema.Up(t.Context(), direct))
	upstream = direct.ConnString()
	if *pooler {
		// In the clients' own pool, a killed service backend would go to the next caller in the queue.
		admin := pgtest.Connect(t, direct)
		service := stack.NewServiceRole(t, admin, "service", direct.User)
		stack.Check(t, admin.Close(t.Context()))
		process := stack.Pool(t, poolSize, upstream, service)
		pools = []string{withoutTLS(process.URL(upstream)), withoutTLS(process.URL(service))}
		upstream, addr = pools[1], process.Addr
	}
	if *delay > 0 {
		relay, err := rig.Delay(t.Context(), addr, *delay)
		stack.Check(t, err)
		t.Cleanup(relay.Close)
		upstream = relay.URL(upstream)
	}
	return upstream, pools
}

func withoutTLS(url string) string {
	return strings.Replace(url, "sslmode=require", "sslmode=disable", 1)
}
