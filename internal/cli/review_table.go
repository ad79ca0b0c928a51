package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/pgtags/pgtags/internal/backfill"
	"github.com/pgtags/pgtags/internal/review"
	"github.com/pgtags/pgtags/internal/table"
)

// drawFromTable samples the proposals that await a verdict.
func (c *reviewCommand) drawFromTable(ctx context.Context, in *inputs) (*review.Sheet, error) {
	config, err := parseUpstream(c.Upstream)
	if err != nil {
		return nil, err
	}
	query, err := backfill.PendingQuery(ctx, config, c.source(c.Table, c.Column))
	if err != nil {
		return nil, err
	}
	rows, err := in.track(table.NamedQuery(ctx, &config.Config, "table "+c.Table, query, nil))
	if err != nil {
		return nil, err
	}
	return review.DrawProposed(func() (place review.Proposed, err error) {
		if place.Example, _, err = rows.NextExample(); err != nil {
			return place, err
		}
		fields := rows.Fields()
		place.ID = fields[0]
		return place, errors.Join(json.Unmarshal([]byte(fields[1]), &place.Added), json.Unmarshal([]byte(fields[2]), &place.Scores))
	}, c.Sample, c.Seed)
}

func (c *reviewCommand) apply(ctx context.Context, streams Streams) error {
	file, err := os.Open(c.Sheet)
	if err != nil {
		return err
	}
	defer file.Close()
	judged, err := review.ReadVerdicts(ctx, c.Sheet, file)
	if err != nil {
		return err
	}
	if len(judged) == 0 {
		return fmt.Errorf("%s has no verdicts: fill in its verdict column with yes or no, or add --ask", c.Sheet)
	}
	verdicts := make([]backfill.Verdict, len(judged))
	for i, v := range judged {
		verdicts[i] = backfill.Verdict(v)
	}
	config, err := parseUpstream(c.Upstream)
	if err != nil {
		return err
	}
	decided, err := backfill.Decide(ctx, config, c.source(c.Apply, c.Column), verdicts)
	if err != nil {
		return err
	}
	if left := decided.LeftOut; len(left) > 0 {
		message := fmt.Sprintf("left out %s, such as for id %.60q, whose row is gone, is not yours to update, or has another name than in the sheet. "+
			"If a spreadsheet has changed the names, empty those cells and apply the sheet again", countOf(len(left), "verdict"), left[0])
		if len(left) == len(verdicts) {
			return fmt.Errorf("no verdict fits %s: %s", c.Apply, message)
		}
		fmt.Fprintln(streams.Err, "pgtags: warning:", message)
	}
	_, err = fmt.Fprintf(streams.Out, "%s: %d accepted, %d rejected, %d decided so already\n", c.Apply, decided.Accepted, decided.Rejected, decided.Unchanged)
	return err
}
