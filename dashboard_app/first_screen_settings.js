// Gives the first screen the theme and sidebar that Streamlit will restore from this browser's storage.

function stored(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null; // The browser blocks storage.
  }
}

const firstScreen = document.currentScript.parentElement;
const theme = stored(`stActiveTheme-${location.pathname}-v2`)?.match(/Light|Dark/);
if (theme) firstScreen.style.colorScheme = theme[0].toLowerCase();

const width = parseInt(stored("sidebarWidth"));
if (width) firstScreen.style.setProperty("--sidebar", `${width}px`);

const isCollapsed = stored("stSidebarCollapsed-") ?? String(innerWidth <= 768);
firstScreen.classList.toggle("first-collapsed", isCollapsed === "true");

// Streamlit fits the sidebar's padding to the width of this browser's scroll bars.
const probe = firstScreen.appendChild(document.createElement("div"));
probe.style.cssText = "position: absolute; overflow: scroll";
firstScreen.style.setProperty("--scroll-bar", `${probe.offsetWidth - probe.clientWidth}px`);
probe.remove();
