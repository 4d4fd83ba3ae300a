let sentAt = -Infinity;
onpageshow = () => (sentAt = -Infinity);
onsubmit = (event) => {
  if (event.timeStamp - sentAt < 30000) event.preventDefault();
  else sentAt = event.timeStamp;
  const { browser } = event.target;
  if (browser) browser.value = localStorage.shortstop_browser ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
};
