// Asks each second until the answer is worked out, and shows it in place: a reload would lose what is being typed.
let reply;
do {
  await new Promise((resume) => setTimeout(resume, 1000));
  reply = await fetch(location).catch(() => null);
} while (!reply || reply.status === 202);
const page = new DOMParser().parseFromString(await reply.text(), "text/html");
const answer = page.querySelector("main");
if (answer) {
  document.title = page.title;
  document.querySelector("main").replaceWith(answer);
} else {
  location.reload(); // a proxy's own page
}
