// Replaces the link to a large incident's recovery with what it leads to. If that fails, the link stays.
{
  const link = document.querySelector("#recovery-warning a");
  fetch(link.href).then((reply) => reply.text()).catch(() => "").then((text) => {
    const page = new DOMParser().parseFromString(text, "text/html");
    for (const part of page.querySelectorAll("#recovery-warning, #rebuilds")) document.getElementById(part.id).replaceWith(part);
  });
}
