// Scrolls to a detail view that opens below the viewport, where its click would seem to have no effect.

const OBSERVE_DURATION_MS = 2000;

function scrollToDetailView({ target }) {
  const views = target.closest("[role=radio]")?.closest(".st-key-explore-views");
  if (!views) return;
  const observer = new ResizeObserver(() => views.scrollIntoView({ block: "nearest" }));
  observer.observe(views);
  setTimeout(() => observer.disconnect(), OBSERVE_DURATION_MS);
}

document.addEventListener("click", scrollToDetailView, { capture: true });
