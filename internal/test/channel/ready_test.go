package channel

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// A proxy may outlive a fault, as with a secret that it has already read. It must only not be wrong about that.
func TestReadyOnlyIfACallCanBeAnswered(t *testing.T) {
	for name, fault := range map[string]struct{ cause, cure string }{
		"track_activities is off":  {"ALTER ROLE SERVICE SET track_activities = off", "ALTER ROLE SERVICE RESET track_activities"},
		"the secret is unreadable": {"REVOKE SELECT ON pgtags.secret FROM SERVICE", "GRANT SELECT ON pgtags.secret TO SERVICE"},
		"the secret is gone":       {"CREATE TEMP TABLE kept AS TABLE pgtags.secret; DELETE FROM pgtags.secret", "INSERT INTO pgtags.secret TABLE kept"},
		"the service is hidden":    {"REVOKE SERVICE FROM OWNER", "GRANT SERVICE TO OWNER"},
		"the service is barred":    {"ALTER ROLE SERVICE NOLOGIN", "ALTER ROLE SERVICE LOGIN"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, pgtest.Shared(t))
			roles := strings.NewReplacer("SERVICE", s.service.name, "OWNER", s.owner.name)
			proxy := serve(t, s.service.url)
			conn := pgtest.Connect(t, s.login(t, proxy))

			s.exec(t, roles.Replace(fault.cause))
			s.endService(t)
			failure := s.run(t.Context(), conn, asked, 0.5)
			t.Log("the call's error:", failure)
			within(t, 3*time.Second, func() error {
				switch isReady := ready(t, proxy); {
				case isReady && failure != nil:
					return fmt.Errorf("the proxy says that it is ready, but: %w", failure)
				case !isReady && failure == nil:
					return errors.New("the proxy answers, but says that it is not ready")
				}
				return nil
			})

			s.exec(t, roles.Replace(fault.cure))
			s.endService(t)
			awaitReady(t, proxy)
			s.checkCalls(t, proxy)
		})
	}
}
