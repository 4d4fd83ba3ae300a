let sentAt = -Infinity;
onpageshow = () => (sentAt = -Infinity);
onsubmit = (event) => {
  if (event.timeStamp - sentAt < 30000) event.preventDefault();
  else sentAt = event.timeStamp;
};
