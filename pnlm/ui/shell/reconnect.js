// When the connection is back, ask for a run of the whole page, and say which session drew the one on screen.
export default function ({ data: session, setTriggerValue }) {
  const app = document.querySelector('[data-testid="stApp"]');
  window.pnlmReconnect?.disconnect();
  window.pnlmReconnect = new MutationObserver(() => {
    if (app.dataset.testConnectionState === "CONNECTED") setTriggerValue("drawn_by", session);
  });
  window.pnlmReconnect.observe(app, { attributeFilter: ["data-test-connection-state"] });
}
