// Shows the buttons that copy a field's text. Without this script, the text is there to select.
for (const box of document.querySelectorAll(".copy")) {
  const [field, button, outcome] = ["textarea", "button", "[role=status]"].map((part) => box.querySelector(part));
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(field.value);
      outcome.textContent = "✓ Copied";
    } catch {
      // Browsers offer the clipboard only over TLS and on localhost.
      field.select();
      outcome.textContent = document.execCommand("copy") ? "✓ Copied" : "Selected. Copy it with your keyboard or menu.";
    }
  });
}
