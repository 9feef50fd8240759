// Sends the page's form without waiting for its button.
document.forms[0].submit();
