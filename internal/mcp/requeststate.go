package mcp

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// questionTTL leaves a person time to answer, and limits how long an answer could be replayed.
const questionTTL = 15 * time.Minute

// stateSigner protects the requestState of a question, which passes through the client and says which plan was shown.
// Its key lives as long as the server, so a question is asked again after a restart.
type stateSigner struct{ key []byte }

func newStateSigner() stateSigner { return stateSigner{[]byte(rand.Text())} }

// sign binds a plan's fingerprint to the request that it was shown for.
func (s stateSigner) sign(request, plan string, expires time.Time) string {
	mac := hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%q %q %d", request, plan, expires.Unix())
	return fmt.Sprintf("%s.%d.%s", hex.EncodeToString(mac.Sum(nil)), expires.Unix(), plan)
}

// answerTo returns what the person answered to a request, and the fingerprint of what they were shown.
// An answer to an unknown or expired question counts as none, so that it is asked again.
func (s stateSigner) answerTo(ctx context.Context, request string) (shown string, action mcp.ElicitationResponseAction) {
	reply := replyOf(ctx)
	shown, isValid := s.verify(request, reply.state, time.Now())
	if !isValid {
		return "", ""
	}
	return shown, reply.action
}

// verify returns the plan in a state that this server signed for the request, and that has not expired.
func (s stateSigner) verify(request, state string, now time.Time) (plan string, ok bool) {
	_, rest, _ := strings.Cut(state, ".")
	expiry, plan, _ := strings.Cut(rest, ".")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	expires := time.Unix(seconds, 0)
	return plan, hmac.Equal([]byte(state), []byte(s.sign(request, plan, expires))) && now.Before(expires)
}
